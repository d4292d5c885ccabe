//! An answer as a Java object.

use jni::objects::JString;
use jni::{Env, bind_java_type};
use sparsid::Verdict;

use crate::exception::Result;

bind_java_type! {
    pub Identification => org.sparsid.Identification,
    constructors {
        fn new(best: JString, score: jfloat, verdict: jint),
    },
}

impl<'local> Identification<'local> {
    pub fn of(env: &mut Env<'local>, answer: sparsid::Identification) -> Result<Self> {
        // The order of `Verdict.java`.
        let verdict = match answer.verdict {
            Verdict::Accepted => 0,
            Verdict::Unknown => 1,
            Verdict::Ambiguous => 2,
            Verdict::Blank => 3,
            Verdict::SomeoneElse => 4,
            Verdict::NoFace => 5,
        };
        let best = JString::new(env, answer.best)?;
        Ok(Identification::new(env, best, answer.score, verdict)?)
    }
}
