//! What can happen to a service and its callers.

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Incident {
    /// Connections are refused for 2 s
    Blip,
    /// Connections are refused for 20 to 40 s
    Crash,
    /// Calls hang until their 1 s timeout, for 20 to 40 s
    Hang,
    /// Calls hang until their 30 s timeout, for 40 to 80 s
    LongHang,
    /// Calls hang for 10 s, but a cache answers one in five, for 40 to 80 s
    CachedHang,
    /// Workers that block hang until their 10 s timeout, for 90 to 150 s
    Workers,
    /// Calls hang until their 1 s timeout, for 3 to 6 minutes
    Outage,
    /// The service is down and up by turns, for 3 to 9 s each
    Flapping,
    /// After a crash, the share that succeeds rises evenly for 20 to 40 s
    SlowRecovery,
    /// One call in twenty fails, all the time
    #[value(name = "errors-5")]
    #[serde(rename = "errors-5")]
    Errors5,
    /// One call in five fails, all the time
    #[value(name = "errors-20")]
    #[serde(rename = "errors-20")]
    Errors20,
    /// One backend in three refuses its calls, for a minute
    DeadBackend,
    /// Three calls in four are refused, for a minute
    LoadShedding,
    /// Every 30 s a shared connection drops, and the calls in flight fail
    DroppedConnection,
    /// Every 30 s the caller stands still for 2 s, and its calls in flight time out
    PausedCaller,
    /// Every 30 s the server is replaced, and each pooled connection fails once
    StalePool,
    /// Calls go out together every 2 s, and one in ten fails
    FanOut,
    /// Every 30 s a request that always fails is sent six times
    PoisonMessage,
    /// A healthy service, whose slowest calls take 20 times its median
    LongTail,
    /// A language model, whose calls take from a moment to minutes
    LanguageModel,
    /// Every 30 s six reports that take 8 s go out among the quick calls
    Reports,
    /// For 10 s in every 30 s calls take twenty times as long, up to 0.8 s
    ColdCache,
    /// For a minute it is offered twice what it can do, and queues it all
    Overload,
}
