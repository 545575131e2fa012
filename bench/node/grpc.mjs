// No peer has a gRPC interceptor, so ours is set against what a cockatiel user would write.
// The channel is a stand-in, since a real call takes a hundred times what either adds.
import { breakerInterceptor } from 'caudao'
import { policy } from './subjects.mjs'

const OPTIONS = { method_definition: { path: '/Prices/Get', responseStream: false } }
const OK = { code: 0, details: 'OK', metadata: {} }

const nextCall = () => ({
  getPeer: () => 'dns:prices:50051',
  start: (_, listener) => queueMicrotask(() => listener.onReceiveStatus(OK)),
})

const through = (interceptor) => () =>
  new Promise((onReceiveStatus) => interceptor(OPTIONS, nextCall).start({}, { onReceiveStatus }))

function withCockatiel(made) {
  return (options, next) => ({
    start(metadata, listener) {
      const send = () =>
        new Promise((onReceiveStatus) => next(options).start(metadata, { onReceiveStatus }))
      made.execute(send).then(listener.onReceiveStatus)
    },
  })
}

export const grpcCase = () => ({
  target: null,
  bare: through((options, next) => next(options)),
  ours: through(breakerInterceptor()),
  cockatiel: through(withCockatiel(policy())),
})
