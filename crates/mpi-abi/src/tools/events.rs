//! Events and their sources. The standard leaves it to a library which it has, and Keel has none: raising them would
//! put a test on the path of every message. So no index, name or handle is valid.

use super::*;

#[export(MPI_T_event_get_num, MPI_T_source_get_num)]
fn get_num(num: Out<c_int>) -> Outcome {
    tools().map(|_| num.set(0))
}

/// Exports calls whose first argument can name nothing, with the code that says so.
macro_rules! refused {
    ($code:ident: $($call:ident($($name:ident: $type:ty),*);)+) => {$(
        const _: () = {
            #[export($call)]
            fn refuse($($name: $type),*) -> Outcome {
                tools().and(Err(Refusal($code)))
            }
        };
    )+};
}

refused! { MPI_T_ERR_INVALID_NAME:
    MPI_T_event_get_index(_name: &CStr, _event_index: Address);
}

refused! { MPI_T_ERR_INVALID_INDEX:
    MPI_T_source_get_info(
        _source_index: c_int, _name: Address, _name_len: Address, _desc: Address, _desc_len: Address,
        _ordering: Address, _ticks_per_second: Address, _max_ticks: Address, _info: Address
    );
    MPI_T_source_get_timestamp(_source_index: c_int, _timestamp: Address);
    MPI_T_event_get_info(
        _event_index: c_int, _name: Address, _name_len: Address, _verbosity: Address, _datatypes: Address,
        _displacements: Address, _num_elements: Address, _enumtype: Address, _info: Address, _desc: Address,
        _desc_len: Address, _bind: Address
    );
    MPI_T_event_handle_alloc(_event_index: c_int, _obj_handle: Address, _info: usize, _registration: Address);
}

refused! { MPI_T_ERR_INVALID_HANDLE:
    MPI_T_event_handle_free(_registration: usize, _user_data: Address, _callback: Address);
    MPI_T_event_handle_get_info(_registration: usize, _info_used: Address);
    MPI_T_event_handle_set_info(_registration: usize, _info: usize);
    MPI_T_event_register_callback(
        _registration: usize, _cb_safety: c_int, _info: usize, _user_data: Address, _callback: Address
    );
    MPI_T_event_callback_get_info(_registration: usize, _cb_safety: c_int, _info_used: Address);
    MPI_T_event_callback_set_info(_registration: usize, _cb_safety: c_int, _info: usize);
    MPI_T_event_set_dropped_handler(_registration: usize, _callback: Address);
    MPI_T_event_read(_instance: usize, _element_index: c_int, _buffer: Address);
    MPI_T_event_copy(_instance: usize, _buffer: Address);
    MPI_T_event_get_source(_instance: usize, _source_index: Address);
    MPI_T_event_get_timestamp(_instance: usize, _timestamp: Address);
}
