//! Parts of a record that few of its readers need.

use std::fmt;
use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A `T` that stays as bytes when its record is read. A build reads some records for every module,
/// and to decode all their names would be much of its work.
pub struct Encoded<T>(Box<[u8]>, PhantomData<fn() -> T>);

impl<T: Serialize + DeserializeOwned> Encoded<T> {
    /// Encodes `value`.
    pub fn new(value: &T) -> Encoded<T> {
        let bytes = postcard::to_extend(value, Vec::new()).expect("a record is plain data");
        Encoded(bytes.into(), PhantomData)
    }

    /// Decodes the value.
    pub fn decode(&self) -> T {
        postcard::from_bytes(&self.0).expect("the cache has checked the record")
    }
}

impl<T> Serialize for Encoded<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de, T> Deserialize<'de> for Encoded<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Encoded<T>, D::Error> {
        Ok(Encoded(<&[u8]>::deserialize(deserializer)?.into(), PhantomData))
    }
}

impl<T> PartialEq for Encoded<T> {
    fn eq(&self, other: &Encoded<T>) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Encoded<T> {}

impl<T> fmt::Debug for Encoded<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} encoded bytes", self.0.len())
    }
}
