use futures_util::{Stream, stream};
use tokio::sync::watch;

use crate::api::breaker::Breaker;
use crate::api::listeners::Subscription;
use crate::engine::Engine;
use crate::state::State;

impl Breaker {
    /// The state now, and then each new state. It shows half-open on time, without traffic.
    ///
    /// A slow reader skips to the latest state; to hear of every change, use
    /// [`on_state_change`](Self::on_state_change). The stream never ends.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), caudao::ConfigError> {
    /// use caudao::{Breaker, State};
    /// use futures_util::StreamExt;
    /// use std::time::Duration;
    ///
    /// let breaker = Breaker::builder("db").open_for(Duration::from_millis(200)).build()?;
    /// let mut states = std::pin::pin!(breaker.states());
    /// assert_eq!(states.next().await, Some(State::Closed));
    ///
    /// breaker.trip();
    /// while states.next().await != Some(State::HalfOpen) {}
    /// # Ok(())
    /// # }
    /// ```
    pub fn states(&self) -> impl Stream<Item = State> + Send + use<> {
        let (wake, changes) = watch::channel(());
        let subscription = self.on_state_change(move |_| wake.send_replace(()));
        let watcher = Watcher { breaker: self.clone(), subscription, changes, shown: None };
        stream::unfold(watcher, |mut watcher| async { Some((watcher.next().await, watcher)) })
    }
}

struct Watcher {
    breaker: Breaker,
    subscription: Subscription,
    changes: watch::Receiver<()>,
    shown: Option<State>,
}

impl Watcher {
    async fn next(&mut self) -> State {
        loop {
            let state = self.breaker.state();
            if self.shown.replace(state) != Some(state) {
                return state;
            }
            // Woken or timed out, the answer is the same: look again.
            let changed = self.changes.changed();
            match self.breaker.operate(Engine::next_state_check) {
                Some(wait) => drop(tokio::time::timeout(wait, changed).await),
                None => drop(changed.await),
            }
        }
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.subscription.unsubscribe();
    }
}
