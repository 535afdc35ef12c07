//! Info objects: keys and values, in the order in which the keys were first set. Both are bytes, kept as given.

use std::sync::Mutex;

/// A set of hints.
#[derive(Debug, Default)]
pub struct Info(Mutex<Vec<Entry>>);

#[derive(Clone, Debug)]
struct Entry {
    key: Vec<u8>,
    value: Vec<u8>,
}

impl Info {
    /// Adds a key, or replaces its value.
    pub fn set(&self, key: impl AsRef<[u8]>, value: impl Into<Vec<u8>>) {
        let mut entries = self.0.lock().unwrap();
        match entries.iter_mut().find(|entry| entry.key == key.as_ref()) {
            Some(entry) => entry.value = value.into(),
            None => entries.push(Entry { key: key.as_ref().into(), value: value.into() }),
        }
    }

    /// The value of a key.
    pub fn get(&self, key: impl AsRef<[u8]>) -> Option<Vec<u8>> {
        self.0.lock().unwrap().iter().find(|entry| entry.key == key.as_ref()).map(|entry| entry.value.clone())
    }

    /// The value of a key that the library reads, in lower case and without surrounding spaces.
    pub fn word(&self, key: &str) -> Option<String> {
        self.get(key).map(|value| String::from_utf8_lossy(&value).trim().to_lowercase())
    }

    /// Removes a key, and says whether it was there.
    pub fn remove(&self, key: &[u8]) -> bool {
        self.0.lock().unwrap().extract_if(.., |entry| entry.key == key).next().is_some()
    }

    /// How many keys there are.
    pub fn key_count(&self) -> usize {
        self.0.lock().unwrap().len()
    }

    /// The key at this position.
    pub fn nth_key(&self, position: usize) -> Option<Vec<u8>> {
        self.0.lock().unwrap().get(position).map(|entry| entry.key.clone())
    }
}

impl Clone for Info {
    fn clone(&self) -> Self {
        Self(Mutex::new(self.0.lock().unwrap().clone()))
    }
}
