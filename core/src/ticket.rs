use std::num::NonZeroU64;

/// Numbers generations and individually tracked calls from one sequence, so a call is from the
/// current generation exactly when its serial is not below the generation's.
pub(crate) type Serial = u64;

/// An admitted call, as one integer that can cross a language boundary.
///
/// Whoever holds a ticket must finish it exactly once. Its bits are never zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket(NonZeroU64);

impl Ticket {
    /// The call is a half-open probe.
    pub(crate) const PROBE: u64 = 1 << 0;
    /// The call holds a bulkhead slot.
    pub(crate) const SLOT: u64 = 1 << 1;
    /// The call has a `slow_call` deadline.
    pub(crate) const TIMED: u64 = 1 << 2;
    /// The service has begun to answer.
    pub(crate) const ANSWERED: u64 = 1 << 3;
    /// A shadow breaker would have rejected the call, so its result is recorded nowhere.
    pub(crate) const UNRECORDED: u64 = 1 << 4;
    /// The default rule is timing the call.
    pub(crate) const SAMPLED: u64 = 1 << 5;
    /// The call repeats one that failed. This is set only while it is being finished, so a host's
    /// tickets leave this bit and the next to the encoding.
    pub(crate) const RETRY: u64 = 1 << 6;
    /// With any of these, it matters to the machine when the service begins to answer.
    pub(crate) const AWAITS_ANSWER: u64 = Self::PROBE | Self::TIMED | Self::SAMPLED;
    pub(crate) const FLAG_BITS: u32 = 8;

    #[inline]
    pub(crate) fn new(serial: Serial, flags: u64) -> Self {
        // Serials start at 1, so the fallback is never taken.
        Self(NonZeroU64::new(serial << Self::FLAG_BITS | flags).unwrap_or(NonZeroU64::MIN))
    }

    /// The ticket as an integer.
    #[inline]
    pub fn to_bits(self) -> u64 {
        self.0.get()
    }

    /// The ticket that [`to_bits`](Self::to_bits) was called on; none for zero.
    #[inline]
    pub fn from_bits(bits: u64) -> Option<Self> {
        NonZeroU64::new(bits).map(Self)
    }

    #[inline]
    pub(crate) fn serial(self) -> Serial {
        self.0.get() >> Self::FLAG_BITS
    }

    #[inline]
    pub(crate) fn has(self, flags: u64) -> bool {
        self.0.get() & flags != 0
    }

    /// Whether the machine remembers this call individually.
    #[inline]
    pub(crate) fn is_tracked(self) -> bool {
        self.has(Self::PROBE | Self::SLOT | Self::TIMED | Self::UNRECORDED | Self::SAMPLED)
    }

    #[inline]
    pub(crate) fn with(self, flag: u64) -> Self {
        Self(self.0 | flag)
    }
}
