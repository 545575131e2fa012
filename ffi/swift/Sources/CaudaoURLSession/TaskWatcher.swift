import Caudao
import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// Passes on to a call what its task has received, while that is still running.
final class TaskWatcher: NSObject, @unchecked Sendable {
    private let call: HTTPCall
    #if !canImport(FoundationNetworking)
        /// Written once, before the task starts.
        private var observations: [NSKeyValueObservation] = []
    #endif

    init(_ call: HTTPCall) {
        self.call = call
    }
}

#if canImport(FoundationNetworking)
    // Here redirects and challenges go straight to the session's delegate.
    extension TaskWatcher: URLSessionDataDelegate {
        func urlSession(
            _ session: URLSession, dataTask: URLSessionDataTask, didReceive response: URLResponse,
            completionHandler: @escaping @Sendable (URLSession.ResponseDisposition) -> Void
        ) {
            call.received(response)
            completionHandler(.allow)
        }
    }
#else
    // Apple's async methods keep the response from delegates, but a task's properties can be
    // observed. The session's delegate still gets every message that this one does not take.
    extension TaskWatcher: URLSessionTaskDelegate {
        func urlSession(_ session: URLSession, didCreateTask task: URLSessionTask) {
            observations = [
                task.observe(\.currentRequest) { [call] task, _ in
                    call.moved(to: task.currentRequest?.url)
                },
                task.observe(\.response) { [call] task, _ in call.received(task.response) },
            ]
            (session.delegate as? any URLSessionTaskDelegate)?
                .urlSession?(session, didCreateTask: task)
        }
    }
#endif
