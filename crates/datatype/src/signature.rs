//! The sequence of element types in a datatype, without their places. It counts elements and drives conversion.
//!
//! No part of a mixed signature is empty, and its totals are at most the datatype's size, so they cannot overflow.

use crate::named::Element;
use keel_base::Result;
use std::sync::Arc;

/// The length of a sequence of elements, in three measures.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Totals {
    pub bytes: usize,
    pub elements: usize,
    pub external_bytes: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Signature {
    pub totals: Totals,
    content: Content,
}

#[derive(Clone, Debug)]
enum Content {
    Uniform(Element),
    /// Signatures in order, each with its repeat count.
    Mixed(Arc<[(usize, Signature)]>),
}

/// One of the measures of [`Totals`].
pub(crate) type Measure = fn(Totals) -> usize;

impl Totals {
    fn of(element: Element) -> Self {
        Self { bytes: element.size(), elements: 1, external_bytes: element.external_size() }
    }
}

impl Signature {
    pub(crate) fn of(element: Element) -> Self {
        Self { totals: Totals::of(element), content: Content::Uniform(element) }
    }

    pub(crate) fn joined<'a>(parts: impl IntoIterator<Item = (usize, &'a Self)>) -> Self {
        let parts = parts.into_iter().filter(|(count, part)| *count > 0 && part.totals.bytes > 0);
        let parts: Vec<_> = parts.map(|(count, part)| (count, part.clone())).collect();
        let sum = |measure: Measure| parts.iter().map(|(count, part)| count * measure(part.totals)).sum();
        let totals = Totals {
            bytes: sum(|totals| totals.bytes),
            elements: sum(|totals| totals.elements),
            external_bytes: sum(|totals| totals.external_bytes),
        };
        let content = match parts.first().and_then(|(_, first)| first.uniform()) {
            Some(element) if parts.iter().all(|(_, part)| part.uniform() == Some(element)) => Content::Uniform(element),
            _ => Content::Mixed(parts.into()),
        };
        Self { totals, content }
    }

    fn uniform(&self) -> Option<Element> {
        match self.content {
            Content::Uniform(element) => Some(element),
            Content::Mixed(_) => None,
        }
    }

    /// Takes the first `amount` of this signature repeated without end, in one measure, and gives it in another.
    /// `None` if it ends inside an element, or overflows.
    pub(crate) fn convert(&self, mut amount: usize, from: Measure, to: Measure) -> Option<usize> {
        let (mut converted, mut current) = (0_usize, self);
        while amount > 0 {
            let unit = current.uniform().map_or(current.totals, Totals::of);
            converted = converted.checked_add(amount.checked_div(from(unit))?.checked_mul(to(unit))?)?;
            amount %= from(unit);
            let Content::Mixed(parts) = &current.content else { break };
            for (count, part) in parts.iter() {
                current = part;
                let Some(rest) = amount.checked_sub(count * from(part.totals)) else { break };
                amount = rest;
                converted = converted.checked_add(count * to(part.totals))?;
            }
        }
        (amount == 0).then_some(converted)
    }

    /// Visits `count` copies of the signature in order, as stretches of like elements.
    pub(crate) fn visit(&self, count: usize, visitor: &mut impl FnMut(Element, usize) -> Result<()>) -> Result<()> {
        match &self.content {
            Content::Uniform(element) => visitor(*element, count * self.totals.elements)?,
            Content::Mixed(parts) if parts.is_empty() => {}
            Content::Mixed(parts) => {
                for _ in 0..count {
                    for (copies, part) in parts.iter() {
                        part.visit(*copies, visitor)?;
                    }
                }
            }
        }
        Ok(())
    }
}
