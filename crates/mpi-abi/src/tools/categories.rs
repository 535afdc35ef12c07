//! Categories: one for each framework, with one inside it for each of its components.

use super::catalog::Category;
use super::*;

#[export(MPI_T_category_get_num)]
fn get_num(num_cat: Out<c_int>) -> Outcome {
    num_cat.set(updated_tools()?.catalog.categories.len() as c_int);
    Ok(())
}

#[export(MPI_T_category_changed)]
fn changed(update_number: Out<c_int>) -> Outcome {
    update_number.set(updated_tools()?.catalog.size() as c_int);
    Ok(())
}

#[export(MPI_T_category_get_index)]
fn get_index(name: &CStr, cat_index: Out<c_int>) -> Outcome {
    let is_wanted = |category: &Category| category.name.as_bytes() == name.to_bytes();
    cat_index.set(index_where(&updated_tools()?.catalog.categories, is_wanted)?);
    Ok(())
}

#[export(MPI_T_category_get_info)]
fn get_info(
    cat_index: c_int,
    name: Option<TextOut>,
    name_len: Option<InOut<c_int>>,
    desc: Option<TextOut>,
    desc_len: Option<InOut<c_int>>,
    num_cvars: Option<Out<c_int>>,
    num_pvars: Option<Out<c_int>>,
    num_categories: Option<Out<c_int>>,
) -> Outcome {
    let tools = tools()?;
    let category = at(&tools.catalog.categories, cat_index)?;
    tell_text(name, name_len, &category.name);
    tell_text(desc, desc_len, category.summary);
    tell(num_cvars, category.controls.len() as c_int);
    tell(num_pvars, category.variables.len() as c_int);
    tell(num_categories, category.children.len() as c_int);
    Ok(())
}

#[export(MPI_T_category_get_num_events)]
fn get_num_events(cat_index: c_int, num_events: Out<c_int>) -> Outcome {
    at(&tools()?.catalog.categories, cat_index)?;
    num_events.set(0);
    Ok(())
}

#[export(MPI_T_category_get_cvars)]
fn get_cvars(cat_index: c_int, len: c_int, indices: ArrayMut<c_int>) -> Outcome {
    list(cat_index, len, indices, |category| &category.controls)
}

#[export(MPI_T_category_get_pvars)]
fn get_pvars(cat_index: c_int, len: c_int, indices: ArrayMut<c_int>) -> Outcome {
    list(cat_index, len, indices, |category| &category.variables)
}

#[export(MPI_T_category_get_categories)]
fn get_categories(cat_index: c_int, len: c_int, indices: ArrayMut<c_int>) -> Outcome {
    list(cat_index, len, indices, |category| &category.children)
}

#[export(MPI_T_category_get_events)]
fn get_events(cat_index: c_int, len: c_int, indices: ArrayMut<c_int>) -> Outcome {
    list(cat_index, len, indices, |_| &[])
}

fn list(cat_index: c_int, len: c_int, mut indices: ArrayMut<c_int>, members: fn(&Category) -> &[c_int]) -> Outcome {
    let tools = tools()?;
    let members = members(at(&tools.catalog.categories, cat_index)?);
    Ok(indices.set(&members[..members.len().min(len.count("len")?)])?)
}
