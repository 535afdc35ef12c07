//! A [`Site`] and the values of parameters, lent to a plug-in for as long as it is open.

use crate::abi::{self, Context};
use crate::text;
use keel_btl::{LONGEST_ADDRESS, Site};
use keel_mca::{Component, Origin, Settings, Spec, Value};
use std::ffi::{CString, c_char};
use std::ptr;
use std::sync::Arc;

/// Both parts stay where they are when this moves, since the plug-in keeps pointers to them.
pub struct LentSite {
    functions: Box<abi::Site>,
    _owner: Arc<Owner>,
}

struct Owner {
    site: Arc<dyn Site>,
    parameters: Vec<Parameter>,
}

struct Parameter {
    name: &'static str,
    value: abi::Value,
    _text: CString,
}

// SAFETY: the value's pointer leads to the text beside it, and neither ever changes.
unsafe impl Send for Parameter {}
// SAFETY: as above.
unsafe impl Sync for Parameter {}

impl Parameter {
    fn new(spec: &'static Spec, settings: &Settings) -> Self {
        let (value, origin) = settings.lookup(spec);
        let number = match value {
            Value::Flag(on) => i64::from(*on),
            Value::Integer(number) => *number,
            Value::Size(bytes) => (*bytes).try_into().unwrap_or(i64::MAX),
            Value::Seconds(time) => time.as_nanos().try_into().unwrap_or(i64::MAX),
            Value::Choice(choice) => choice.index as i64,
            Value::Text(_) | Value::Selection { .. } => 0,
        };
        let text = text::to_c(&value.to_string());
        let value = abi::Value { text: text.as_ptr(), number, is_set: *origin != Origin::Default };
        Self { name: spec.name, value, _text: text }
    }
}

impl LentSite {
    pub fn new(site: Arc<dyn Site>, component: &Component, settings: &Settings) -> Self {
        let parameters = component.specs().map(|spec| Parameter::new(spec, settings)).collect();
        let owner = Arc::new(Owner { site, parameters });
        let functions = abi::Site {
            context: Arc::as_ptr(&owner).cast_mut().cast(),
            name: owner.site.name().into(),
            job_size: owner.site.job_size(),
            is_asked_for: owner.site.is_asked_for(),
            secret: owner.site.secret(),
            is_on_this_host,
            publish,
            contact,
            notice,
            parameter,
        };
        Self { functions: Box::new(functions), _owner: owner }
    }

    pub fn as_ptr(&self) -> *const abi::Site {
        &*self.functions
    }
}

unsafe fn owner<'a>(context: Context) -> &'a Owner {
    // SAFETY: this is what `LentSite::new` stored, and the plug-in has not been destroyed.
    unsafe { &*context.cast() }
}

unsafe extern "C" fn is_on_this_host(context: Context, name: abi::Name) -> bool {
    // SAFETY: the context was lent.
    unsafe { owner(context) }.site.is_on_this_host(name.into())
}

unsafe extern "C" fn publish(context: Context, address: *const u8, length: usize) {
    // SAFETY: the context was lent, and the address is good during the call.
    unsafe { owner(context).site.publish(abi::bytes(address, length)) }
}

unsafe extern "C" fn contact(context: Context, name: abi::Name, to: *mut abi::Contact, reason: *mut c_char) -> bool {
    // SAFETY: the context was lent, and the plug-in has room for the contact and the reason.
    unsafe {
        let outcome = owner(context).site.contact(name.into()).map(|contact| {
            let (mut address, length) = ([0; LONGEST_ADDRESS], contact.address.len());
            address[..length].copy_from_slice(&contact.address);
            to.write(abi::Contact { length, address, secret: contact.secret });
        });
        text::answer(outcome, reason)
    }
}

unsafe extern "C" fn notice(context: Context, text: *const c_char) {
    // SAFETY: the context was lent, and the text is a C string.
    unsafe { owner(context).site.notice(&text::from_c(text)) }
}

unsafe extern "C" fn parameter(context: Context, name: *const c_char) -> *const abi::Value {
    // SAFETY: the context was lent, and the name is a C string.
    let (owner, name) = unsafe { (owner(context), text::from_c(name)) };
    owner.parameters.iter().find(|parameter| parameter.name == name).map_or(ptr::null(), |parameter| &parameter.value)
}
