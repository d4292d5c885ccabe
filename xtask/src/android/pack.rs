//! The files that an app takes.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::LIBRARY;
use crate::run::{root, run};

/// Writes `jniLibs`, `sparsid.jar` and `sparsid.aar`, which holds both, in the folder `out`.
/// Each library comes with the name of its ABI.
pub fn pack(libraries: &[(&str, Vec<u8>)], api: u32, out: &Path) -> Result<()> {
    let java = root().join("crates/jni/java");
    let (classes, aar) = (out.join("classes"), out.join("aar"));
    for (abi, library) in libraries {
        for folder in [out.join("jniLibs").join(abi), aar.join("jni").join(abi)] {
            fs::create_dir_all(&folder)?;
            fs::write(folder.join(LIBRARY), library)?;
        }
    }

    let mut javac = Command::new("javac");
    javac.args(["--release", "8", "-g", "-Xlint:all,-options"]);
    javac.arg("-d").arg(&classes);
    // The annotations are read, and left out of the result.
    javac.args(["-implicit:none", "-sourcepath"]);
    javac.arg(java.join("annotations"));
    for source in fs::read_dir(java.join("api/org/sparsid"))? {
        javac.arg(source?.path());
    }
    run(&mut javac)?;
    archive(&classes, &out.join("sparsid.jar"))?;

    let manifest = format!(
        r#"<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="org.sparsid">
    <uses-sdk android:minSdkVersion="{api}" />
</manifest>
"#
    );
    fs::write(aar.join("AndroidManifest.xml"), manifest)?;
    fs::write(aar.join("R.txt"), "")?;
    fs::copy(out.join("sparsid.jar"), aar.join("classes.jar"))?;
    for folder in [out, &aar] {
        fs::copy(java.join("proguard.txt"), folder.join("proguard.txt"))?;
    }
    archive(&aar, &out.join("sparsid.aar"))
}

/// Moves a folder's contents into a zip file.
fn archive(folder: &Path, zip: &Path) -> Result<()> {
    let mut jar = Command::new("jar");
    jar.args(["--create", "--no-manifest", "--file"]).arg(zip);
    run(jar.arg("-C").arg(folder).arg("."))?;
    Ok(fs::remove_dir_all(folder)?)
}
