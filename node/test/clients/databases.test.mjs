import assert from 'node:assert/strict'
import { DatabaseSync } from 'node:sqlite'
import { describe, test } from 'node:test'
import { inspect } from 'node:util'
import prisma from '@prisma/client/runtime/client.js'
import Sqlite from 'better-sqlite3'
import { Redis } from 'ioredis'
import knex from 'knex'
import { Kysely, PostgresDialect } from 'kysely'
import mysql from 'mysql2/promise'
import pg from 'pg'
import postgres from 'postgres'
import { createClient } from 'redis'
import { DataTypes, Sequelize } from 'sequelize'
import { DataSource, EntitySchema } from 'typeorm'
import { CASES, caseOf, checkCall, HOST, noop, timeoutOf } from './support.mjs'

const login = ({ port }) => ({ host: HOST, port, user: 'test', database: 'test' })
const pgLogin = (one) => ({ ...login(one), connectionTimeoutMillis: timeoutOf(one) })

const sequelizeOf = (one) =>
  new Sequelize('test', 'test', '', {
    ...login(one),
    dialect: 'postgres',
    logging: false,
    retry: { max: 0 },
    dialectOptions: { connectionTimeoutMillis: timeoutOf(one) },
  })

const typeOrmOf = (one, entities) =>
  new DataSource({
    ...login(one),
    type: 'postgres',
    username: 'test',
    connectTimeoutMS: timeoutOf(one),
    entities,
  })

async function closing(close, use) {
  try {
    return await use()
  } finally {
    await Promise.resolve().then(close).catch(noop)
  }
}

// Each connects, makes the case's request and disconnects.
const CLIENTS = {
  postgres: {
    pg(one) {
      const client = new pg.Client(pgLogin(one)).on('error', noop)
      return closing(
        () => client.end(),
        () => client.connect().then(() => client.query(one.request)),
      )
    },
    'postgres.js'(one) {
      const sql = postgres({ ...login(one), connect_timeout: timeoutOf(one) / 1000 })
      return closing(
        () => sql.end({ timeout: 0 }),
        () => sql.unsafe(one.request),
      )
    },
    Knex(one) {
      const db = knex({ client: 'pg', connection: pgLogin(one), log: { warn: noop } })
      return closing(
        () => db.destroy(),
        () => db.raw(one.request),
      )
    },
    Sequelize(one) {
      const db = sequelizeOf(one)
      return closing(
        () => db.close(),
        () => db.query(one.request),
      )
    },
    TypeORM(one) {
      const db = typeOrmOf(one)
      return closing(
        () => db.destroy(),
        () => db.initialize().then(() => db.query(one.request)),
      )
    },
  },
  mysql: {
    async mysql2(one) {
      const client = await mysql.createConnection({ ...login(one), connectTimeout: timeoutOf(one) })
      return closing(
        () => client.destroy(),
        () => client.on('error', noop).query(one.request),
      )
    },
  },
  redis: {
    ioredis(one) {
      const client = new Redis(one.port, HOST, {
        commandTimeout: timeoutOf(one),
        retryStrategy: null,
      })
      return closing(
        () => client.disconnect(),
        () => client.on('error', noop).call(...one.request),
      )
    },
    'node-redis': (one, use = (client) => client.sendCommand(one.request)) => {
      const socket = { host: HOST, port: one.port, socketTimeout: timeoutOf(one) }
      const client = createClient({ socket: { ...socket, reconnectStrategy: false } })
      return closing(
        () => client.destroy(),
        () => client.on('error', noop).connect().then(use),
      )
    },
  },
}

for (const [protocol, clients] of Object.entries(CLIENTS)) {
  for (const [name, run] of Object.entries(clients)) {
    describe(name, () => {
      for (const one of CASES.filter((it) => it.protocol === protocol)) {
        test(one.situation, () => checkCall(one.verdict, () => run(one)))
      }
    })
  }
}

test("node-redis's transaction is judged by its replies", () => {
  const multi = (client) => client.multi().get('word').lPush('word', 'x').exec()
  return checkCall('answer', () => CLIENTS.redis['node-redis'](caseOf('redis', 'healthy'), multi))
})

test('a full pool is ignored', async (t) => {
  const one = caseOf('postgres', 'healthy')
  const pool = new pg.Pool({ ...login(one), max: 1 })
  const held = await pool.connect()
  t.after(() => held.release() ?? pool.end())
  // Only now, so that it does not also limit the first connection.
  pool.options.connectionTimeoutMillis = 10
  await checkCall('pool full', () => pool.query('select 1'))

  const limits = { connectionLimit: 1, waitForConnections: false }
  const other = mysql.createPool({ ...login(caseOf('mysql', 'healthy')), ...limits })
  const taken = await other.getConnection()
  t.after(() => taken.release() ?? other.end())
  await checkCall('pool full', () => other.query('select 1'))
})

const POOLS = {
  Knex(one) {
    const connection = { ...login(one), connectionTimeoutMillis: 2000 }
    const db = knex({ client: 'pg', connection, log: { warn: noop }, pool: { min: 0, max: 1 } })
    return { db, pool: db.client.pool, query: () => db.raw('select 1'), close: () => db.destroy() }
  },
  Sequelize(one) {
    const settings = { ...login(one), dialect: 'postgres', logging: false, pool: { max: 1 } }
    const dialectOptions = { connectionTimeoutMillis: 2000 }
    const db = new Sequelize('test', 'test', '', {
      ...settings,
      dialectOptions,
      databaseVersion: '15.0.0',
    })
    const { pool } = db.connectionManager
    return { db, pool, query: () => db.query('select 1'), close: () => db.close() }
  },
}

// If these ever differ, the full pool should be ignored.
for (const [name, connect] of Object.entries(POOLS)) {
  test(`${name}'s full pool looks just like a hung server, so both are failures`, async (t) => {
    const [full, hung] = ['healthy', 'hung'].map((it) => connect(caseOf('postgres', it)))
    const held = await full.db.transaction()
    t.after(() => Promise.all([held.rollback().then(full.close), hung.close()]))
    const seen = []
    for (const { pool, query } of [full, hung]) {
      pool.acquireTimeoutMillis = 10
      seen.push(await query().catch((error) => inspect(error).replace(/\n +(at|\.\.\.) .*/g, '')))
      await checkCall('failure', query)
    }
    assert.equal(seen[0], seen[1])
  })
}

test('no such row is an answer', async (t) => {
  const one = caseOf('postgres', 'healthy')
  const sequelize = sequelizeOf(one)
  const columns = { name: { type: DataTypes.TEXT, primaryKey: true, allowNull: false } }
  const User = sequelize.define('user', columns, { timestamps: false })
  const where = { name: 'nobody' }
  const schema = new EntitySchema({
    name: 'users',
    columns: { name: { type: 'text', primary: true } },
  })
  const typeOrm = await typeOrmOf(one, [schema]).initialize()
  const kysely = new Kysely({ dialect: new PostgresDialect({ pool: new pg.Pool(login(one)) }) })
  t.after(() => Promise.all([sequelize.close(), typeOrm.destroy(), kysely.destroy()]))

  await checkCall('answer', () => User.findOne({ where, rejectOnEmpty: true }))
  await checkCall('answer', () => User.create({ name: 'taken' }))
  await checkCall("caller's own", () => User.create({}))
  await checkCall('answer', () => typeOrm.manager.findOneByOrFail(schema, where))
  const nobody = kysely.selectFrom('users').selectAll().where('name', '=', 'nobody')
  await checkCall('answer', () => nobody.executeTakeFirstOrThrow())
})

for (const [name, Database] of [
  ['better-sqlite3', Sqlite],
  ['node:sqlite', DatabaseSync],
]) {
  test(name, async () => {
    const db = new Database(':memory:')
    db.exec("create table users (name text unique); insert into users values ('taken')")
    await checkCall('answer', () => db.exec("insert into users values ('taken')"))
    await checkCall('answer', () => db.exec('select * from no_such_table'))
    db.exec('pragma max_page_count = 1')
    await checkCall('failure', () => db.exec('insert into users values (zeroblob(100000))'))
  })
}

// A Prisma client must be generated from a schema, so these are made with its own class.
test("Prisma's errors", async () => {
  const VERDICTS = { P2002: 'answer', P2025: 'answer', P2024: 'pool full', P1001: 'failure' }
  for (const [code, verdict] of Object.entries(VERDICTS)) {
    const error = new prisma.PrismaClientKnownRequestError('no', { code, clientVersion: '7' })
    await checkCall(verdict, () => Promise.reject(error))
  }
})
