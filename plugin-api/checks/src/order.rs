//! Pairs expected calls with those that were made.

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    #[default]
    Any,
    #[serde(rename = "in_order")]
    InSequence,
    Exact,
}

impl Order {
    /// The first expected call that is left without a call of its own. `fits` has a row for each
    /// expected call, which says of each call made whether it would do.
    pub fn first_unmet(self, fits: &[Vec<bool>]) -> Option<usize> {
        match self {
            Self::Exact => (0..fits.len()).find(|&at| fits[at].get(at) != Some(&true)),
            Self::InSequence => {
                let mut made = 0..fits.first()?.len();
                fits.iter().position(|row| !made.any(|call| row[call]))
            }
            Self::Any => {
                let mut owners = vec![None; fits.first()?.len()];
                (0..fits.len()).find(|&at| {
                    let mut tried = vec![false; owners.len()];
                    !claim(at, fits, &mut owners, &mut tried)
                })
            }
        }
    }
}

/// Taking the first call that fits could rob a stricter expectation of its only one, so an
/// earlier owner moves to another call where it can.
fn claim(
    expected: usize,
    fits: &[Vec<bool>],
    owners: &mut [Option<usize>],
    tried: &mut [bool],
) -> bool {
    for call in (0..owners.len()).filter(|&call| fits[expected][call]) {
        let is_new = !std::mem::replace(&mut tried[call], true);
        if is_new && owners[call].is_none_or(|owner| claim(owner, fits, owners, tried)) {
            owners[call] = Some(expected);
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Tries every way to give each remaining row a call of its own.
    fn can_pair(order: Order, fits: &[Vec<bool>], taken: &[usize]) -> bool {
        let Some(row) = fits.get(taken.len()) else { return true };
        let is_free = |call: &usize| match order {
            Order::Any => !taken.contains(call),
            Order::InSequence => taken.last().is_none_or(|last| last < call),
            Order::Exact => *call == taken.len(),
        };
        (0..row.len())
            .filter(is_free)
            .any(|call| row[call] && can_pair(order, fits, &[taken, &[call]].concat()))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..Default::default() })]

        #[test]
        fn pairing_agrees_with_trying_every_way(
            fits in (0..6usize).prop_flat_map(|made| vec(vec(any::<bool>(), made), 0..5)),
        ) {
            for order in [Order::Any, Order::InSequence, Order::Exact] {
                prop_assert_eq!(order.first_unmet(&fits).is_none(), can_pair(order, &fits, &[]));
            }
        }
    }
}
