//! Control variables: one for each parameter. A value is written as text, so it passes the checks of `--mca`.

use super::*;
use keel_mca::{Kind, MAX_VALUE_BYTES, Value};

/// The C type of a parameter.
#[derive(Clone, Copy)]
enum Shape {
    Int,
    Count,
    Size,
    Double,
    Text,
}

impl Shape {
    fn of(spec: &Spec) -> Self {
        let is_int = |bound: &i64| c_int::try_from(*bound).is_ok();
        match &spec.kind {
            Kind::Integer(range) if !(is_int(range.start()) && is_int(range.end())) => Self::Count,
            Kind::Flag | Kind::Choice(_) | Kind::Integer(_) => Self::Int,
            Kind::Size(_) => Self::Size,
            Kind::Seconds => Self::Double,
            Kind::Text | Kind::Selection => Self::Text,
        }
    }

    fn datatype(self) -> usize {
        match self {
            Self::Int => MPI_INT,
            Self::Count => MPI_COUNT,
            Self::Size => MPI_UNSIGNED_LONG_LONG,
            Self::Double => MPI_DOUBLE,
            Self::Text => MPI_CHAR,
        }
    }
}

/// The names of a parameter's values, if it is an enumeration. Each one's value is its place.
fn items(spec: &Spec) -> Option<Vec<&'static str>> {
    match spec.kind {
        Kind::Flag => Some(vec!["false", "true"]),
        Kind::Choice(choices) => Some(choices.iter().map(|spellings| spellings[0]).collect()),
        _ => None,
    }
}

fn bytes_of(spec: &Spec, value: &Value) -> Vec<u8> {
    match (value, Shape::of(spec)) {
        (Value::Flag(is_on), _) => c_int::from(*is_on).to_ne_bytes().into(),
        (Value::Choice(choice), _) => (choice.index as c_int).to_ne_bytes().into(),
        (Value::Integer(number), Shape::Int) => (*number as c_int).to_ne_bytes().into(),
        (Value::Integer(number), _) => number.to_ne_bytes().into(),
        (Value::Size(bytes), _) => (*bytes as u64).to_ne_bytes().into(),
        (Value::Seconds(time), _) => time.as_secs_f64().to_ne_bytes().into(),
        (Value::Text(_) | Value::Selection { .. }, _) => format!("{value}\0").into(),
    }
}

fn text_of(spec: &Spec, buf: Address) -> Result<String> {
    fn read<const N: usize>(buf: Address) -> Result<[u8; N]> {
        // SAFETY: the caller's buffer holds a value of the variable's type, which has this size.
        Ok(unsafe { Array::<[u8; N]>::check(buf.cast(), "buf") }?.get(1)?[0])
    }
    Ok(match Shape::of(spec) {
        Shape::Int => {
            let number = c_int::from_ne_bytes(read(buf)?);
            let item = items(spec).and_then(|items| items.get(usize::try_from(number).ok()?).copied());
            item.map_or_else(|| number.to_string(), str::to_owned)
        }
        Shape::Count => i64::from_ne_bytes(read(buf)?).to_string(),
        Shape::Size => u64::from_ne_bytes(read(buf)?).to_string(),
        Shape::Double => format!("{:.9}", f64::from_ne_bytes(read(buf)?)),
        Shape::Text => text_at(buf)?.to_string_lossy().into_owned(),
    })
}

#[export(MPI_T_cvar_get_num)]
fn get_num(num_cvar: Out<c_int>) -> Outcome {
    num_cvar.set(updated_tools()?.catalog.controls.len() as c_int);
    Ok(())
}

#[export(MPI_T_cvar_get_index)]
fn get_index(name: &CStr, cvar_index: Out<c_int>) -> Outcome {
    let tools = updated_tools()?;
    // The registry knows a parameter's other names too.
    let wanted = settings(MPI_T_ERR_INVALID)?.registry().find(&name.to_string_lossy()).map(|spec| spec.name);
    cvar_index.set(index_where(&tools.catalog.controls, |control| Some(control.spec.name) == wanted)?);
    Ok(())
}

#[export(MPI_T_cvar_get_info)]
fn get_info(
    cvar_index: c_int,
    name: Option<TextOut>,
    name_len: Option<InOut<c_int>>,
    verbosity: Option<Out<c_int>>,
    datatype: Option<Out<usize>>,
    enumtype: Option<Out<usize>>,
    desc: Option<TextOut>,
    desc_len: Option<InOut<c_int>>,
    bind: Option<Out<c_int>>,
    scope: Option<Out<c_int>>,
) -> Outcome {
    let tools = tools()?;
    let control = at(&tools.catalog.controls, cvar_index)?;
    tell_text(name, name_len, control.spec.name);
    tell_text(desc, desc_len, control.spec.help);
    tell(verbosity, MPI_T_VERBOSITY_USER_BASIC);
    tell(datatype, Shape::of(control.spec).datatype());
    tell(enumtype, items(control.spec).map_or(MPI_T_ENUM_NULL, |_| cvar_index as usize + 1));
    tell(bind, MPI_T_BIND_NO_OBJECT);
    tell(scope, if control.is_read_only { MPI_T_SCOPE_READONLY } else { MPI_T_SCOPE_ALL_EQ });
    Ok(())
}

#[export(MPI_T_cvar_handle_alloc)]
fn handle_alloc(cvar_index: c_int, _obj_handle: Address, handle: Out<usize>, count: Out<c_int>) -> Outcome {
    let mut tools = tools()?;
    let spec = at(&tools.catalog.controls, cvar_index)?.spec;
    let new = tools.new_handle();
    tools.controls.insert(new, spec);
    handle.set(new);
    count.set(if let Shape::Text = Shape::of(spec) { MAX_VALUE_BYTES as c_int + 1 } else { 1 });
    Ok(())
}

#[export(MPI_T_cvar_handle_free)]
fn handle_free(handle: InOut<usize>) -> Outcome {
    tools()?.controls.remove(&handle.get()).ok_or(Refusal(MPI_T_ERR_INVALID_HANDLE))?;
    handle.set(MPI_T_CVAR_HANDLE_NULL);
    Ok(())
}

fn spec_of(handle: usize) -> Outcome<&'static Spec> {
    tools()?.controls.get(&handle).copied().ok_or(Refusal(MPI_T_ERR_INVALID_HANDLE))
}

#[export(MPI_T_cvar_read)]
fn read(handle: usize, mut buf: ArrayMut<u8>) -> Outcome {
    let spec = spec_of(handle)?;
    Ok(buf.set(&bytes_of(spec, settings(MPI_T_ERR_INVALID)?.lookup(spec).0))?)
}

#[export(MPI_T_cvar_write)]
fn write(handle: usize, buf: Address) -> Outcome {
    let spec = spec_of(handle)?;
    if spec.fixed.is_some() {
        return Err(Refusal(MPI_T_ERR_CVAR_SET_NEVER));
    }
    match parameters::write(spec.name, text_of(spec, buf)?, installation_prefix().as_deref()) {
        Ok(true) => Ok(()),
        Ok(false) => Err(Refusal(MPI_T_ERR_CVAR_SET_NEVER)),
        Err(cause) => Err(Refusal::explained(MPI_T_ERR_INVALID, cause)),
    }
}

/// The name and the items of an enumeration, whose handle is its variable's index plus one.
fn enumeration(enumtype: usize) -> Outcome<(&'static str, Vec<&'static str>)> {
    let spec = tools()?.catalog.controls.get(enumtype.wrapping_sub(1)).map(|control| control.spec);
    spec.and_then(|spec| Some((spec.name, items(spec)?))).ok_or(Refusal(MPI_T_ERR_INVALID_HANDLE))
}

#[export(MPI_T_enum_get_info)]
fn enum_get_info(
    enumtype: usize,
    num: Option<Out<c_int>>,
    name: Option<TextOut>,
    name_len: Option<InOut<c_int>>,
) -> Outcome {
    let (own_name, items) = enumeration(enumtype)?;
    tell(num, items.len() as c_int);
    tell_text(name, name_len, own_name);
    Ok(())
}

#[export(MPI_T_enum_get_item)]
fn enum_get_item(
    enumtype: usize,
    indx: c_int,
    value: Option<Out<c_int>>,
    name: Option<TextOut>,
    name_len: Option<InOut<c_int>>,
) -> Outcome {
    tell_text(name, name_len, at(&enumeration(enumtype)?.1, indx)?);
    tell(value, indx);
    Ok(())
}
