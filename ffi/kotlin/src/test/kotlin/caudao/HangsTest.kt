package caudao

import caudao.okhttp.Server
import java.net.URI
import java.net.http.HttpClient
import java.net.http.HttpRequest
import java.net.http.HttpResponse.BodyHandlers
import java.util.concurrent.Callable
import java.util.concurrent.CompletableFuture
import java.util.concurrent.CountDownLatch
import java.util.concurrent.Executor
import java.util.concurrent.Executors
import java.util.concurrent.FutureTask
import java.util.concurrent.Semaphore
import java.util.concurrent.TimeUnit.MILLISECONDS
import java.util.concurrent.TimeUnit.MINUTES
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFails
import kotlin.test.assertFailsWith
import kotlin.test.assertSame
import kotlin.test.assertTrue
import kotlin.time.Duration
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.Duration.Companion.seconds

/** The ways in which the JDK ends a wait, without telling the call that it has timed out. */
class HangsTest : BreakerTest() {
    /** Cancels a task's future, as `invokeAll` does when its time is up. */
    private fun interruptAfter(wait: Duration, guard: (hang: () -> Unit) -> Unit) {
        val pool = Executors.newSingleThreadExecutor()
        val began = CountDownLatch(1)
        val task = pool.submit { guard { began.countDown().also { CountDownLatch(1).await() } } }
        began.await()
        time.advance(wait)
        task.cancel(true)
        pool.shutdown()
        assertTrue(pool.awaitTermination(1, MINUTES))
    }

    private fun learnt() = Breaker("learnt") { clock = time }.apply {
        repeat(30) {
            time.advance(1.seconds)
            call {}
        }
    }

    @Test
    fun `an interrupt is a failure if the call had waited long, with no retry or fallback`() {
        val styles = listOf<Breaker.(() -> Unit) -> Unit>(
            { hang -> call(Callable(hang)) },
            { hang -> callBlocking(retries = 1, fallback = { trip() }, block = hang) },
        )
        for (guarded in styles) {
            val breaker = breaker()
            for (wait in listOf(1, 5)) interruptAfter(wait.seconds) { breaker.guarded(it) }
            breaker.assertCounts(failures = 1, ignored = 1)
            assertEquals(State.CLOSED, breaker.state)
        }
    }

    @Test
    fun `a rule that sees no hangs by itself counts the first interrupt after a long run`() {
        val breakers = listOf(breaker(), Breaker("new") { clock = time }, learnt())
        breakers.last().reconfigure { consecutiveFailures = 3 }
        for (breaker in breakers) {
            repeat(2000) { breaker.call {} }
            interruptAfter(5.seconds) { hang -> breaker.call(hang) }
            assertEquals(1, breaker.stats().failures)
        }
    }

    @Test
    fun `the default rule counts the interrupts of its samples, and then every one`() {
        val sampled = learnt()
        time.advance(1.seconds)
        interruptAfter(5.seconds) { hang -> sampled.call(hang) }
        assertEquals(1, sampled.stats().failures)

        val busy = learnt()
        repeat(3) {
            // This one is the sample.
            busy.call {}
            interruptAfter(5.seconds) { hang -> busy.call(hang) }
        }
        assertEquals(listOf(2L, 1L), busy.stats().run { listOf(failures, ignored) })
    }

    @Test
    fun `a hang opens a busy default breaker before any call is interrupted`() {
        val breaker = learnt()
        repeat(2000) { breaker.call {} }
        val pool = Executors.newCachedThreadPool()
        val began = Semaphore(0)
        repeat(10) {
            time.advance(150.milliseconds)
            pool.submit { breaker.call { began.release().also { CountDownLatch(1).await() } } }
            began.acquire()
        }
        time.advance(1.seconds)
        assertEquals(State.OPEN, breaker.state)
        pool.shutdownNow()
    }

    @Test
    fun `completeOnTimeout is a failure, outside the call or inside it`() {
        val breaker = breaker { consecutiveFailures = 1000 }
        repeat(100) {
            val outside = breaker.call { CompletableFuture<String>() }
            assertEquals("spare", outside.completeOnTimeout("spare", 0, MILLISECONDS).join())

            val source = CompletableFuture<String>()
            val inside = breaker.call { source.thenApply { it.uppercase() } }
            source.completeOnTimeout("spare", 0, MILLISECONDS)
            assertEquals("SPARE", inside.join())
        }
        assertFails { breaker.call { CompletableFuture<Int>() }.orTimeout(0, MILLISECONDS).join() }
        breaker.assertCounts(failures = 201)
    }

    @Test
    fun `an answer in time is a success, and what the caller does reaches the source`() {
        val breaker = breaker()
        val sources = List(2) { CompletableFuture<String>() }
        val (answered, cancelled) = sources.map { breaker.call { it } }
        answered.completeOnTimeout("spare", 1, MINUTES)
        sources[0].complete("fresh")
        assertEquals("fresh", answered.join())
        assertTrue(cancelled.cancel(true) && cancelled.isCancelled && sources[1].isCancelled)
        breaker.assertCounts(successes = 1, ignored = 1)
    }

    @Test
    fun `a later stage can still cancel the JDK's request`() = Server(then = "hang").use { server ->
        val breaker = breaker()
        val request = HttpRequest.newBuilder(URI(server.origin)).build()
        val response =
            breaker.call { HttpClient.newHttpClient().sendAsync(request, BodyHandlers.ofString()) }
        server.awaitRequest()
        response.thenApply { it.body() }.cancel(true)
        collectGarbageUntil("the request ends") { response.isDone }
        breaker.assertCounts(ignored = 1)
    }

    @Test
    fun `a future of the caller's own class is handed back, and counted when it completes`() {
        class Stage : CompletableFuture<Int>()

        class Listenable : FutureTask<String>(::down) {
            private var tell = {}

            fun addListener(listener: Runnable, executor: Executor) {
                tell = { executor.execute(listener) }
            }

            override fun done() = tell()
        }
        val breaker = breaker()
        val (stage, listenable) = Stage() to Listenable()
        assertSame(stage, breaker.call { stage })
        assertSame(listenable, breaker.call { listenable })
        breaker.assertCounts()
        stage.complete(1)
        listenable.run()
        assertFailsWith<IllegalArgumentException> { breaker.call<Any>({}) { listenable } }
        breaker.assertCounts(successes = 1, failures = 1, ignored = 1)
    }
}
