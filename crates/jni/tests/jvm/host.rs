//! Runs the Java programs in `java/checks` on this machine's JVM. The benchmark shares it.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use sparsid::{Encoder, GrayImage, Options, Recognizer, Samples};
use tempfile::TempDir;

/// A folder with a compiled Java program and the photos that it reads.
pub struct Host {
    pub folder: TempDir,
    class: &'static str,
}

impl Host {
    /// `people` holds equally many photos of each person, all of one size.
    pub fn new(class: &'static str, people: &[Vec<GrayImage>]) -> Self {
        let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let sizes = [people[0].len(), people[0][0].width(), people[0][0].height()];
        let mut bytes = sizes.map(|size| (size as u32).to_be_bytes()).concat();
        bytes.extend(people.iter().flatten().flat_map(GrayImage::pixels));
        fs::write(folder.path().join("photos"), bytes).unwrap();

        let sources = env::join_paths(["api", "annotations", "checks"]).unwrap();
        output(
            Command::new("javac")
                .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("java"))
                .args(["-Xlint:all", "-Werror", "-d"])
                .arg(folder.path())
                .arg("-sourcepath")
                .arg(sources)
                .arg(format!("checks/{class}.java")),
        );
        Self { folder, class }
    }

    /// The command that runs the program, which gets the folder as its first argument.
    pub fn java(&self, options: &[&str]) -> Command {
        // Cargo leaves the library beside the test's executable.
        let program = env::current_exe().unwrap();
        let libraries = program.parent().unwrap().display();
        let mut java = Command::new("java");
        java.env("LC_ALL", "C.UTF-8")
            .args(options)
            .arg(format!("-Djava.library.path={libraries}"))
            .arg("-cp")
            .arg(self.folder.path())
            .arg(self.class)
            .arg(self.folder.path());
        java
    }
}

/// What a command prints, which must succeed.
pub fn output(command: &mut Command) -> String {
    let output = command.stderr(Stdio::piped()).output();
    let output = output.expect("a JDK of version 17 or later must be on the PATH");
    let [printed, errors] = [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
    assert!(output.status.success(), "{printed}{errors}");
    printed
}

/// Rendered faces, `each` of every person.
pub fn rendered(people: usize, each: usize) -> Vec<Vec<GrayImage>> {
    let faces = sparsid_datasets::Faces::new(people, each, 0);
    let photos = |person| (0..each).map(|photo| faces.render(person, photo)).collect();
    (0..people).map(photos).collect()
}

/// A model of each person's first `count` photos.
pub fn trained(people: &[Vec<GrayImage>], count: usize) -> Recognizer {
    let mut samples = Samples::new(Encoder::gabor());
    for (person, photos) in people.iter().enumerate() {
        for photo in &photos[..count] {
            samples.push(&format!("person-{person}"), photo).unwrap();
        }
    }
    Recognizer::train(samples, Options::default()).unwrap()
}
