import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { globSync } from 'node:fs'
import { join } from 'node:path'
import { Readable } from 'node:stream'
import { describe, test } from 'node:test'
import { promisify } from 'node:util'
import { DynamoDBClient, GetItemCommand } from '@aws-sdk/client-dynamodb'
import { GetObjectCommand, S3Client } from '@aws-sdk/client-s3'
import Boom from '@hapi/boom'
import { HttpException, NotFoundException, ServiceUnavailableException } from '@nestjs/common'
import axios from 'axios'
import fastify from 'fastify'
import got from 'got'
import createError from 'http-errors'
import ky from 'ky'
import nodeFetch from 'node-fetch'
import superagent from 'superagent'
import * as undici from 'undici'
import { breakerFetch, httpFailure } from '../../dist/index.mjs'
import { serve } from '../support.mjs'
import { CASES, caseOf, checkCall, counts, HOST, only, timeoutOf } from './support.mjs'

const urlOf = ({ port }) => `http://${HOST}:${port}`
const within = (timeout) => ({ signal: AbortSignal.timeout(timeout) })

const THROWING = {
  axios: (url, timeout) => axios.get(url, { timeout, proxy: false }),
  'axios on fetch': (url, timeout) => axios.get(url, { timeout, adapter: 'fetch' }),
  got: (url, request) => got(url, { timeout: { request }, retry: { limit: 0 } }),
  ky: (url, timeout) => ky(url, { timeout, retry: 0 }).json(),
  superagent: (url, timeout) => superagent.get(url).timeout(timeout),
}

async function withBody(response, read) {
  await read(response)
  return response
}

const RETURNING = {
  'axios, for any status': (url, timeout) =>
    axios.get(url, { timeout, proxy: false, validateStatus: null }),
  'got, for any status': (url, request) =>
    got(url, { timeout: { request }, retry: { limit: 0 }, throwHttpErrors: false }),
  fetch: async (url, timeout) => withBody(await fetch(url, within(timeout)), (it) => it.text()),
  undici: async (url, timeout) =>
    withBody(await undici.request(url, within(timeout)), (it) => it.body.text()),
}

for (const [name, get] of Object.entries({ ...THROWING, ...RETURNING })) {
  describe(name, () => {
    for (const one of CASES.filter((it) => it.protocol === 'http')) {
      const returns = name in RETURNING
      const verdict = returns && one.verdict === 'answer' ? 'success' : one.verdict
      const options = returns ? { failureOnResult: httpFailure } : {}
      test(one.situation, () => checkCall(verdict, () => get(urlOf(one), timeoutOf(one)), options))
    }
  })
}

for (const [name, send] of Object.entries({ 'node-fetch': nodeFetch, undici: undici.fetch })) {
  describe(`breakerFetch over ${name}`, () => {
    const COUNTERS = { failure: 'failures', throttled: 'ignored' }
    for (const one of CASES.filter((it) => it.protocol === 'http')) {
      test(one.situation, async () => {
        const guarded = breakerFetch({ fetch: send })
        await guarded(urlOf(one), within(timeoutOf(one)))
          .then((response) => response.json())
          .catch((error) => assert.equal(one.verdict, 'failure', error))
        const counter = COUNTERS[one.verdict] ?? 'successes'
        assert.deepEqual(counts(guarded.registry.get(urlOf(one))), only(counter))
      })
    }

    test('an upload to a dead service is a failure', async () => {
      const url = urlOf(caseOf('http', 'refused'))
      const guarded = breakerFetch({ fetch: send })
      const body = new Readable({ read() {} })
      body.push('x')
      await assert.rejects(guarded(url, { method: 'POST', body, duplex: 'half' }))
      assert.deepEqual(counts(guarded.registry.get(url)), only('failures'))
    })
  })
}

test('a redirect loop is a failure', async (t) => {
  const url = await serve(t, (_, response) => response.writeHead(302, { Location: '/' }).end())
  for (const get of [THROWING.got, THROWING.axios, RETURNING.fetch]) {
    await checkCall('failure', () => get(url, 20_000))
  }
})

test("got tells an upload's source from its service", async () => {
  const upload = (situation, read) => () =>
    got.post(urlOf(caseOf('http', situation)), { body: new Readable({ read }) })
  const broken = upload('hung', function () {
    this.destroy(new Error('disk'))
  })
  await checkCall("caller's own", broken)
  await checkCall(
    'failure',
    upload('refused', function () {
      this.push('x'.repeat(1000))
    }),
  )
})

describe('the AWS SDK', () => {
  const settings = (one) => ({
    endpoint: urlOf(one),
    region: 'us-east-1',
    defaultsMode: 'standard',
    credentials: { accessKeyId: 'test', secretAccessKey: 'test' },
    maxAttempts: 1,
    requestHandler: { requestTimeout: timeoutOf(one), throwOnRequestTimeout: true },
  })
  for (const one of CASES.filter((it) => it.protocol === 'aws')) {
    test(`DynamoDB, ${one.situation}`, async (t) => {
      const client = new DynamoDBClient(settings(one))
      t.after(() => client.destroy())
      const command = new GetItemCommand({ TableName: 'users', Key: { id: { S: '1' } } })
      await checkCall(one.verdict, () => client.send(command))
    })
  }
  for (const situation of ['business error', 'throttled', 'unavailable', 'refused']) {
    test(`S3, ${situation}`, async (t) => {
      const one = caseOf('http', situation)
      const client = new S3Client({ ...settings(one), forcePathStyle: true })
      t.after(() => client.destroy())
      await checkCall(one.verdict, () =>
        client.send(new GetObjectCommand({ Bucket: 'b', Key: 'k' })),
      )
    })
  }
})

describe("a framework's own errors", () => {
  const refused = Object.assign(new Error('refused'), { code: 'ECONNREFUSED' })
  const ERRORS = {
    answer: [
      new NotFoundException(),
      new HttpException('taken', 409),
      createError(404),
      Boom.notFound(),
      new fastify.errorCodes.FST_ERR_NOT_FOUND(),
    ],
    throttled: [new HttpException('slow down', 429), createError(429), Boom.tooManyRequests()],
    failure: [
      new ServiceUnavailableException(),
      new HttpException({ status: 404 }, 502),
      new NotFoundException('none', { cause: refused }),
      createError(503),
      createError(404, refused),
      Boom.badGateway(),
    ],
  }
  for (const [verdict, errors] of Object.entries(ERRORS)) {
    for (const error of errors) {
      test(`${error}: ${verdict}`, () => checkCall(verdict, () => Promise.reject(error)))
    }
  }
})

describe('fetch on each runtime', () => {
  const binary = (pattern) => globSync(join(import.meta.dirname, 'node_modules', pattern))[0]
  const RUNTIMES = {
    Node: [process.execPath],
    Bun: [binary('@oven/*/bin/bun'), '--no-install'],
    Deno: [binary('@deno/*/deno'), 'run', '--no-lock', '-RES', '--allow-ffi', `-N=${HOST}`],
  }
  const env = { ...process.env, DO_NOT_TRACK: '1', DENO_NO_UPDATE_CHECK: '1', NO_COLOR: '1' }
  for (const [name, [program, ...options]] of Object.entries(RUNTIMES)) {
    test(name, async () => {
      const script = join(import.meta.dirname, 'runtime.mjs')
      const { stdout } = await promisify(execFile)(program, [...options, script], { env })
      assert.equal(stdout, 'passed\n')
    })
  }
})
