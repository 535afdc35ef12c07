//! Error codes: those that stand for the library's messages, and those that the program adds.
//!
//! A code of the library's is its class plus a multiple of 128, and never above `MPI_ERR_LASTCODE`. So each class has
//! 127 codes, which its messages take in turn: the class of a code is right for ever, and its text until 127 other
//! messages of that class have been raised. The program's classes and codes lie above `MPI_ERR_LASTCODE`.

use keel_base::{Error, ErrorClass, Result, ensure, error};
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicI32, Ordering};

const LAST_CODE: i32 = 16383;
const CLASS_SPAN: i32 = 128;

/// What `MPI_T` returns, from 1001 on. Each is a class of its own.
const TOOL_ERRORS: [&str; 18] = [
    "MPI_T_ERR_CANNOT_INIT: the tool interface cannot start",
    "MPI_T_ERR_NOT_ACCESSIBLE: the variable cannot be used now",
    "MPI_T_ERR_NOT_INITIALIZED: MPI_T_init_thread has not been called",
    "MPI_T_ERR_NOT_SUPPORTED: not supported",
    "MPI_T_ERR_MEMORY: out of memory",
    "MPI_T_ERR_INVALID: invalid argument or value",
    "MPI_T_ERR_INVALID_INDEX: nothing has this index",
    "MPI_T_ERR_INVALID_ITEM: the enumeration has no such item",
    "MPI_T_ERR_INVALID_SESSION: invalid session",
    "MPI_T_ERR_INVALID_HANDLE: invalid handle",
    "MPI_T_ERR_INVALID_NAME: nothing has this name",
    "MPI_T_ERR_OUT_OF_HANDLES: no more handles",
    "MPI_T_ERR_OUT_OF_SESSIONS: no more sessions",
    "MPI_T_ERR_CVAR_SET_NOT_NOW: the variable cannot be set now",
    "MPI_T_ERR_CVAR_SET_NEVER: the variable is read-only, or can only be set before MPI_Init",
    "MPI_T_ERR_PVAR_NO_WRITE: the variable cannot be written",
    "MPI_T_ERR_PVAR_NO_STARTSTOP: the variable cannot be started or stopped",
    "MPI_T_ERR_PVAR_NO_ATOMIC: the variable cannot be read and reset at once",
];
const CODES_PER_CLASS: usize = (LAST_CODE / CLASS_SPAN) as usize;

/// The largest error class, which is the value of the attribute `MPI_LASTUSEDCODE`.
pub static LAST_USED: AtomicI32 = AtomicI32::new(LAST_CODE);

static MESSAGES: Mutex<BTreeMap<i32, Messages>> = Mutex::new(BTreeMap::new());
static ADDED: Mutex<BTreeMap<i32, Added>> = Mutex::new(BTreeMap::new());

/// The latest messages of one class.
#[derive(Default)]
struct Messages {
    texts: Vec<String>,
    oldest: usize,
}

/// A code of the program's. It is a class if it is its own class.
struct Added {
    class: i32,
    text: Option<Vec<u8>>,
}

impl Messages {
    fn position_for(&mut self, text: String) -> usize {
        if let Some(position) = self.texts.iter().position(|known| *known == text) {
            return position;
        }
        if self.texts.len() < CODES_PER_CLASS {
            self.texts.push(text);
            return self.texts.len() - 1;
        }
        let position = self.oldest;
        self.texts[position] = text;
        self.oldest = (position + 1) % CODES_PER_CLASS;
        position
    }
}

/// What a person is told about an error of `call`.
pub fn describe(call: &str, error: &Error) -> String {
    format!("{call}: {error} ({})", error.class().name())
}

/// The code that `call` returns for an error.
pub fn encode(call: &str, error: &Error) -> i32 {
    let class = error.class() as i32;
    match (error.user_code(), error.class()) {
        (Some(code), _) => code,
        // The standard names these as codes, and programs compare them with `==`.
        (None, ErrorClass::InStatus | ErrorClass::Pending) => class,
        (None, _) => {
            let position = MESSAGES.lock().unwrap().entry(class).or_default().position_for(describe(call, error));
            class + CLASS_SPAN * (position as i32 + 1)
        }
    }
}

/// The class of a code.
pub fn class_of(code: i32) -> Result<i32> {
    look_up(code).map(|(class, _)| class)
}

/// The text of a code.
pub fn text_of(code: i32) -> Result<Vec<u8>> {
    look_up(code).map(|(_, text)| text)
}

fn look_up(code: i32) -> Result<(i32, Vec<u8>)> {
    let found = match code {
        0 => Some((0, "MPI_SUCCESS: no error".into())),
        LAST_CODE => Some((code, "MPI_ERR_LASTCODE: the last predefined error code".into())),
        1001..=1018 => Some((code, TOOL_ERRORS[code as usize - 1001].into())),
        1..LAST_CODE => library_text(code).map(|text| (code % CLASS_SPAN, text.into())),
        _ => ADDED.lock().unwrap().get(&code).map(|added| (added.class, added.text.clone().unwrap_or_default())),
    };
    found.ok_or_else(|| error!(Arg, "errorcode is {code}, which is no error code"))
}

fn library_text(code: i32) -> Option<String> {
    let class = ErrorClass::from_code(code % CLASS_SPAN)?;
    let messages = MESSAGES.lock().unwrap();
    let position = ((code / CLASS_SPAN) as usize).checked_sub(1);
    // A code that came from another process has a class here, but perhaps no message.
    let message = position.and_then(|position| messages.get(&(class as i32))?.texts.get(position).cloned());
    Some(message.unwrap_or_else(|| format!("{}: {}", class.name(), class.meaning())))
}

/// Adds a class.
pub fn add_class() -> Result<i32> {
    add(&mut ADDED.lock().unwrap(), None)
}

/// Adds a code to a class, which may be a predefined one.
pub fn add_code(class: i32) -> Result<i32> {
    let mut added = ADDED.lock().unwrap();
    let known = ErrorClass::from_code(class).is_some() || is_class(&added, class);
    ensure!(known, Arg, "errorclass is {class}, which is no error class");
    add(&mut added, Some(class))
}

fn add(added: &mut BTreeMap<i32, Added>, class: Option<i32>) -> Result<i32> {
    let last = added.last_key_value().map_or(LAST_CODE, |(&code, _)| code);
    let code = last.checked_add(1).ok_or_else(|| error!(Other, "every error code is in use; remove the newest"))?;
    added.insert(code, Added { class: class.unwrap_or(code), text: None });
    if class.is_none() {
        LAST_USED.store(code, Ordering::Relaxed);
    }
    Ok(code)
}

/// Sets the text of a class or code that the program added.
pub fn add_text(code: i32, text: &[u8]) -> Result<()> {
    entry(&mut ADDED.lock().unwrap(), code)?.text = Some(text.into());
    Ok(())
}

/// Removes the text of a class or code that the program added.
pub fn remove_text(code: i32) -> Result<()> {
    let text = entry(&mut ADDED.lock().unwrap(), code)?.text.take();
    ensure!(text.is_some(), Arg, "errorcode {code} has no string");
    Ok(())
}

/// Removes a code that the program added, and that has no text.
pub fn remove_code(code: i32) -> Result<()> {
    let mut added = ADDED.lock().unwrap();
    ensure!(!is_class(&added, code), Arg, "errorcode {code} is a class; use MPI_Remove_error_class");
    remove(&mut added, code)
}

/// Removes a class that the program added, and that has no codes and no text.
pub fn remove_class(class: i32) -> Result<()> {
    let mut added = ADDED.lock().unwrap();
    ensure!(is_class(&added, class), Arg, "errorclass is {class}, which MPI_Add_error_class did not return");
    let has_codes = added.iter().any(|(&code, added)| added.class == class && code != class);
    ensure!(!has_codes, Arg, "errorclass {class} still has codes; call MPI_Remove_error_code first");
    remove(&mut added, class)?;
    let largest = added.iter().rfind(|&(&code, added)| added.class == code).map_or(LAST_CODE, |(&code, _)| code);
    LAST_USED.store(largest, Ordering::Relaxed);
    Ok(())
}

fn remove(added: &mut BTreeMap<i32, Added>, code: i32) -> Result<()> {
    ensure!(entry(added, code)?.text.is_none(), Arg, "{code} still has a string; call MPI_Remove_error_string first");
    added.remove(&code);
    Ok(())
}

fn is_class(added: &BTreeMap<i32, Added>, code: i32) -> bool {
    added.get(&code).is_some_and(|added| added.class == code)
}

fn entry(added: &mut BTreeMap<i32, Added>, code: i32) -> Result<&mut Added> {
    added.get_mut(&code).ok_or_else(|| error!(Arg, "errorcode is {code}, which the program has not added"))
}
