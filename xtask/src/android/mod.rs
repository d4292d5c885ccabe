//! `cargo xtask android`.

mod check;
mod linker;
mod pack;

use std::fs;

use anyhow::{Result, ensure};
use clap::Args;

use self::linker::Linker;
use crate::cross::{Target, libraries, output, require};
use crate::run::{cargo, root, run, target_dir};

const TARGET: &str = "aarch64-linux-android";
const LIBRARY: &str = "libsparsid_jni.so";
/// The most bytes that the library may have without the `vision` feature.
const SIZE_LIMIT: usize = 3_000_000;
/// Every image codec comes through the first two, and the command line through the others.
const UNWANTED: [&str; 4] = ["sparsid-datasets", "image", "sparsid-cli", "clap"];

/// Build the library crates for Android, check the JNI library, and pack it in target/android
///
/// It links with the NDK that ANDROID_NDK_HOME names, which is the way to ship. Without one it links
/// against stubs of Android's libraries.
#[derive(Args)]
pub struct Android {
    /// Add face detection and embedding networks
    #[arg(long)]
    vision: bool,
}

impl Android {
    pub fn run(self) -> Result<()> {
        let target = Target::require(TARGET)?;
        require("javac", "default-jdk-headless")?;
        require("jar", "default-jdk-headless")?;
        let linker = Linker::find()?;
        // A build that fails must not leave an older one to be shipped in its place.
        let out = target_dir().join("android");
        _ = fs::remove_dir_all(&out);

        let mut everything = linker.cargo(&target, "build", "unoptimised");
        run(everything.args(libraries()).args(selection(true)))?;

        let mut jni = linker.cargo(&target, "rustc", "phone");
        jni.args(selection(self.vision));
        // With the rlib beside it, cargo would not optimise across crates.
        jni.args(["--lib", "--crate-type", "cdylib", "--"]);
        run(jni.args(linker.arguments()))?;
        let library = fs::read(target_dir().join(TARGET).join("phone").join(LIBRARY))?;

        println!("{}", check::check(&library, &linker.system)?);
        self.check_weight(library.len())?;
        pack::pack(&library, linker.api, &out)?;
        println!("Wrote {}, for API {} and later.", out.display(), linker.api);
        if !linker.is_ndk {
            println!("It was linked against stubs. To ship, set ANDROID_NDK_HOME and build again.");
        }
        Ok(())
    }

    fn check_weight(&self, size: usize) -> Result<()> {
        let mut tree = cargo();
        tree.current_dir(root()).arg("tree");
        tree.args(["--target", TARGET, "--edges=normal", "--prefix=none"]);
        let tree = output(tree.args(selection(self.vision)))?;
        for name in tree.lines().filter_map(|line| line.split(' ').next()) {
            ensure!(!UNWANTED.contains(&name), "{LIBRARY} depends on `{name}`");
        }
        ensure!(
            self.vision || size <= SIZE_LIMIT,
            "{LIBRARY} has {size} bytes, and the limit is {SIZE_LIMIT}"
        );
        let megabytes = size as f64 / 1e6;
        println!("  size       {megabytes:.2} MB, with no image codec and no command line");
        Ok(())
    }
}

/// The arguments that select the JNI crate.
fn selection(vision: bool) -> [&'static str; 4] {
    let features = if vision { "sparsid-jni/vision" } else { "" };
    ["--package", "sparsid-jni", "--features", features]
}
