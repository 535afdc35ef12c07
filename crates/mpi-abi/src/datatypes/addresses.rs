//! Addresses as integers. `MPI_BOTTOM` is address zero, and arithmetic on addresses wraps.

use crate::frame::*;

#[export(MPI_Get_address, anytime)]
fn get_address(location: Address, address: Out<isize>) -> Result<()> {
    address.set(location.expose_provenance().cast_signed());
    Ok(())
}

/// These two return their result and cannot fail, so they do without `export`.
macro_rules! address_arithmetic {
    ($($name:literal = $operation:ident;)+) => {$(
        const _: () = {
            #[unsafe(export_name = $name)]
            extern "C" fn standard_entry(left: isize, right: isize) -> isize {
                left.$operation(right)
            }

            #[unsafe(export_name = concat!("P", $name))]
            extern "C" fn profiling_entry(left: isize, right: isize) -> isize {
                left.$operation(right)
            }
        };
    )+};
}

address_arithmetic! {
    "MPI_Aint_add" = wrapping_add;
    "MPI_Aint_diff" = wrapping_sub;
}
