//! The calls on performance variables and their sessions.

use super::counters::{Quantity, Variable};
use super::meter::Meter;
use super::*;

#[export(MPI_T_pvar_get_num)]
fn get_num(num_pvar: Out<c_int>) -> Outcome {
    num_pvar.set(updated_tools()?.catalog.variables.len() as c_int);
    Ok(())
}

#[export(MPI_T_pvar_get_index)]
fn get_index(name: &CStr, var_class: c_int, pvar_index: Out<c_int>) -> Outcome {
    let is_wanted = |variable: &Variable| variable.name.as_bytes() == name.to_bytes() && variable.class == var_class;
    pvar_index.set(index_where(&updated_tools()?.catalog.variables, is_wanted)?);
    Ok(())
}

#[export(MPI_T_pvar_get_info)]
fn get_info(
    pvar_index: c_int,
    name: Option<TextOut>,
    name_len: Option<InOut<c_int>>,
    verbosity: Option<Out<c_int>>,
    var_class: Option<Out<c_int>>,
    datatype: Option<Out<usize>>,
    enumtype: Option<Out<usize>>,
    desc: Option<TextOut>,
    desc_len: Option<InOut<c_int>>,
    bind: Option<Out<c_int>>,
    readonly: Option<Out<c_int>>,
    continuous: Option<Out<c_int>>,
    atomic: Option<Out<c_int>>,
) -> Outcome {
    let tools = tools()?;
    let variable = at(&tools.catalog.variables, pvar_index)?;
    let is_number = !matches!(variable.quantity, Quantity::Flush);
    tell_text(name, name_len, &variable.name);
    tell_text(desc, desc_len, &variable.help);
    tell(verbosity, MPI_T_VERBOSITY_USER_BASIC);
    tell(var_class, variable.class);
    tell(datatype, if is_number { MPI_UNSIGNED_LONG_LONG } else { MPI_CHAR });
    tell(enumtype, MPI_T_ENUM_NULL);
    tell(bind, if variable.quantity.is_bound_to_communicator() { MPI_T_BIND_MPI_COMM } else { MPI_T_BIND_NO_OBJECT });
    tell(readonly, 0);
    tell(continuous, 0);
    tell(atomic, is_number.into());
    Ok(())
}

#[export(MPI_T_pvar_session_create)]
fn session_create(session: Out<usize>) -> Outcome {
    let mut tools = tools()?;
    let new = tools.new_handle();
    tools.sessions.insert(new, BTreeMap::new());
    session.set(new);
    Ok(())
}

#[export(MPI_T_pvar_session_free)]
fn session_free(session: InOut<usize>) -> Outcome {
    tools()?.sessions.remove(&session.get()).ok_or(Refusal(MPI_T_ERR_INVALID_SESSION))?;
    session.set(MPI_T_PVAR_SESSION_NULL);
    Ok(())
}

impl Tools {
    fn session(&mut self, session: usize) -> Outcome<&mut BTreeMap<usize, Meter>> {
        self.sessions.get_mut(&session).ok_or(Refusal(MPI_T_ERR_INVALID_SESSION))
    }
}

#[export(MPI_T_pvar_handle_alloc)]
fn handle_alloc(
    session: usize,
    pvar_index: c_int,
    obj_handle: Array<Handle<Comm>>,
    handle: Out<usize>,
    count: Out<c_int>,
) -> Outcome {
    let mut tools = tools()?;
    let (new, quantity) = (tools.new_handle(), at(&tools.catalog.variables, pvar_index)?.quantity.clone());
    let session = tools.session(session)?;
    let meter = Meter::new(quantity.reader(&obj_handle)?);
    count.set(meter.count() as c_int);
    handle.set(new);
    session.insert(new, meter);
    Ok(())
}

#[export(MPI_T_pvar_handle_free)]
fn handle_free(session: usize, handle: InOut<usize>) -> Outcome {
    tools()?.session(session)?.remove(&handle.get()).ok_or(Refusal(MPI_T_ERR_INVALID_HANDLE))?;
    handle.set(MPI_T_PVAR_HANDLE_NULL);
    Ok(())
}

fn on_one(session: usize, handle: usize, act: impl FnOnce(&mut Meter) -> Outcome) -> Outcome {
    act(tools()?.session(session)?.get_mut(&handle).ok_or(Refusal(MPI_T_ERR_INVALID_HANDLE))?)
}

/// One handle's failure does not keep the others from their turn.
fn on_one_or_all(session: usize, handle: usize, act: fn(&mut Meter) -> Outcome) -> Outcome {
    if handle != MPI_T_PVAR_ALL_HANDLES {
        return on_one(session, handle, act);
    }
    let outcomes: Vec<_> = tools()?.session(session)?.values_mut().map(act).collect();
    outcomes.into_iter().collect()
}

#[export(MPI_T_pvar_start)]
fn start(session: usize, handle: usize) -> Outcome {
    on_one_or_all(session, handle, Meter::start)
}

#[export(MPI_T_pvar_stop)]
fn stop(session: usize, handle: usize) -> Outcome {
    on_one_or_all(session, handle, Meter::stop)
}

#[export(MPI_T_pvar_reset)]
fn reset(session: usize, handle: usize) -> Outcome {
    on_one_or_all(session, handle, Meter::reset)
}

#[export(MPI_T_pvar_read)]
fn read(session: usize, handle: usize, mut buf: ArrayMut<u8>) -> Outcome {
    on_one(session, handle, |meter| meter.read(&mut buf))
}

#[export(MPI_T_pvar_readreset)]
fn readreset(session: usize, handle: usize, mut buf: ArrayMut<u8>) -> Outcome {
    on_one(session, handle, |meter| meter.read_and_reset(&mut buf))
}

#[export(MPI_T_pvar_write)]
fn write(session: usize, handle: usize, buf: Address) -> Outcome {
    on_one(session, handle, |meter| meter.write(buf))
}
