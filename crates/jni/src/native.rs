//! The methods that `Native.java` declares.

use jni::objects::{JByteArray, JClass, JObjectArray, JString};
use jni::sys::{jfloat, jint, jlong};
use jni::{Env, EnvUnowned, jni_mangle};
use sparsid::{Encoder, Options, Recognizer};

use crate::exception::{Exception, Result, throwing};
use crate::frame::Frame;
use crate::identification::Identification;
use crate::{handles, networks, threads};

#[jni_mangle("org.sparsid.Native")]
pub fn create(
    env: EnvUnowned<'_>,
    _: JClass<'_>,
    detector: JString<'_>,
    embedder: JString<'_>,
) -> jlong {
    throwing(env, |env| {
        let encoder = match nullable(env, &detector)? {
            Some(detector) => networks::encoder(&detector, nullable(env, &embedder)?.as_deref())?,
            None => Encoder::gabor(),
        };
        Ok(handles::open(Recognizer::new(encoder, Options::default())?))
    })
}

#[jni_mangle("org.sparsid.Native")]
pub fn open_networks(env: EnvUnowned<'_>, _: JClass<'_>, handle: jlong, folder: JString<'_>) {
    throwing(env, |env| {
        let folder = folder.try_to_string(env)?;
        handles::read(handle, |model| networks::open(model.encoder(), &folder))
    });
}

#[jni_mangle("org.sparsid.Native")]
pub fn load(env: EnvUnowned<'_>, _: JClass<'_>, path: JString<'_>) -> jlong {
    throwing(env, |env| {
        let recognizer = Recognizer::load(path.try_to_string(env)?).map_err(Exception::io)?;
        Ok(handles::open(recognizer))
    })
}

#[jni_mangle("org.sparsid.Native")]
pub fn from_bytes(env: EnvUnowned<'_>, _: JClass<'_>, model: JByteArray<'_>) -> jlong {
    throwing(env, |env| {
        let recognizer = Recognizer::from_bytes(&env.convert_byte_array(model)?);
        Ok(handles::open(recognizer.map_err(Exception::io)?))
    })
}

#[jni_mangle("org.sparsid.Native")]
pub fn save(env: EnvUnowned<'_>, _: JClass<'_>, handle: jlong, path: JString<'_>) {
    throwing(env, |env| {
        let path = path.try_to_string(env)?;
        handles::read(handle, |model| model.save(path).map_err(Exception::io))
    });
}

#[jni_mangle("org.sparsid.Native")]
pub fn to_bytes<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'_>,
    handle: jlong,
) -> JByteArray<'local> {
    throwing(env, |env| {
        let bytes = handles::read(handle, |model| Ok(model.to_bytes()?))?;
        Ok(env.byte_array_from_slice(&bytes)?)
    })
}

#[jni_mangle("org.sparsid.Native")]
pub fn enroll<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'_>,
    handle: jlong,
    name: JString<'_>,
    frames: JObjectArray<'local, Frame<'local>>,
) {
    throwing(env, |env| {
        let name = name.try_to_string(env)?;
        // Features are taken with no lock held, so other threads go on identifying.
        let mut samples = handles::read(handle, |model| Ok(model.samples()))?;
        for index in 0..frames.len(env)? {
            env.with_local_frame(4, |env| -> Result<()> {
                let frame = frames.get_element(env, index)?;
                Ok(samples.push(&name, frame.view(env)?)?)
            })?;
        }
        handles::write(handle, |model| {
            let photos = model.members().len() + samples.len();
            threads::learn(photos, || model.enroll(&samples))
        })
    });
}

#[jni_mangle("org.sparsid.Native")]
pub fn forget(env: EnvUnowned<'_>, _: JClass<'_>, handle: jlong, name: JString<'_>) -> jint {
    throwing(env, |env| {
        let name = name.try_to_string(env)?;
        handles::write(handle, |model| {
            Ok(threads::learn(model.members().len(), || model.forget(&name))? as jint)
        })
    })
}

/// Without a `claim` it identifies.
#[jni_mangle("org.sparsid.Native")]
pub fn verify<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'_>,
    handle: jlong,
    frame: Frame<'_>,
    claim: JString<'_>,
) -> Identification<'local> {
    throwing(env, |env| {
        let (face, claim) = (frame.view(env)?, nullable(env, &claim)?);
        let answer = handles::read(handle, |model| Ok(model.verify(face, claim.as_deref())?))?;
        Identification::of(env, answer)
    })
}

#[jni_mangle("org.sparsid.Native")]
pub fn names<'local>(
    env: EnvUnowned<'local>,
    _: JClass<'_>,
    handle: jlong,
) -> JObjectArray<'local, JString<'local>> {
    throwing(env, |env| {
        let names = handles::read(handle, |model| Ok(model.names().to_vec()))?;
        let array = JObjectArray::<JString>::new(env, names.len(), JString::null())?;
        for (index, name) in names.iter().enumerate() {
            let name = JString::new(env, name)?;
            array.set_element(env, index, &name)?;
            env.delete_local_ref(name);
        }
        Ok(array)
    })
}

#[jni_mangle("org.sparsid.Native")]
pub fn threshold(env: EnvUnowned<'_>, _: JClass<'_>, handle: jlong) -> jfloat {
    throwing(env, |_| handles::read(handle, |model| Ok(model.threshold())))
}

#[jni_mangle("org.sparsid.Native")]
pub fn close(env: EnvUnowned<'_>, _: JClass<'_>, handle: jlong) {
    throwing(env, |_| {
        handles::close(handle);
        Ok(())
    });
}

fn nullable(env: &Env<'_>, text: &JString<'_>) -> Result<Option<String>> {
    let text = (!text.is_null()).then(|| text.try_to_string(env));
    Ok(text.transpose()?)
}
