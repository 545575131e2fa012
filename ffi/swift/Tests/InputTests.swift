import Caudao
import Testing

@Suite struct InputTests {
    @Test func stateWithAnyOneLetterMangledIsLoadedOrChangesNothing() throws {
        let breaker = try makeBreaker()
        breaker.trip()
        let exported = breaker.exportState()
        var states: Set<Breaker.State> = []
        for index in exported.indices {
            for scrap in ["", "-", "1e999", "99999999999999999999", "\"", "\0", "é", "["] {
                var text = exported
                text.replaceSubrange(index...index, with: scrap)
                breaker.forceClosed()
                do {
                    try breaker.restoreState(text)
                } catch is InvalidArgumentError {
                    #expect(breaker.state == .forcedClosed)
                }
                states.insert(breaker.state)
            }
        }
        #expect(states.isSuperset(of: [.forcedClosed, .open]))
    }

    @Test func oversizedTextIsRefusedAndNotRepeated() throws {
        let huge = String(repeating: "[", count: 1_000_000)
        let uses: [() throws -> Void] = [
            { _ = try Breaker(huge) }, { _ = try Registry().get(huge) },
            { try makeBreaker().restoreState(huge) },
        ]
        for use in uses {
            #expect {
                try use()
            } throws: {
                $0 is InvalidArgumentError && "\($0)".count < 300
            }
        }
    }
}
