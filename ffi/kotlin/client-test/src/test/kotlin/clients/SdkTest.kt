package clients

import caudao.Breaker
import com.anthropic.client.okhttp.AnthropicOkHttpClient
import com.anthropic.models.messages.MessageCreateParams
import com.openai.client.okhttp.OpenAIOkHttpClient
import com.openai.models.chat.completions.ChatCompletionCreateParams
import org.junit.jupiter.api.TestFactory
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider
import software.amazon.awssdk.awscore.retry.AwsRetryStrategy
import software.amazon.awssdk.http.urlconnection.UrlConnectionHttpClient
import software.amazon.awssdk.profiles.ProfileFile
import software.amazon.awssdk.regions.Region
import software.amazon.awssdk.services.dynamodb.DynamoDbClient
import software.amazon.awssdk.services.dynamodb.model.AttributeValue
import java.net.URI
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith

class SdkTest {
    @TestFactory
    fun aws() = calls("aws") {
        DynamoDbClient.builder()
            .endpointOverride(URI(url))
            .region(Region.US_EAST_1)
            .credentialsProvider(
                StaticCredentialsProvider.create(AwsBasicCredentials.create("a", "b")),
            )
            .httpClientBuilder(UrlConnectionHttpClient.builder().socketTimeout(timeout))
            .overrideConfiguration {
                it.retryStrategy(AwsRetryStrategy.doNotRetry())
                it.defaultProfileFile(ProfileFile.aggregator().build())
            }
            .build()
            .use {
                it.getItem { get ->
                    get.tableName("t").key(
                        mapOf(
                            "id" to AttributeValue.fromS("1"),
                        ),
                    )
                }
            }
    }

    private val chat = ChatCompletionCreateParams.builder().model(
        "m",
    ).addUserMessage("tea?").build()
    private val message =
        MessageCreateParams.builder().model("m").maxTokens(1).addUserMessage("tea?").build()

    private fun Case.openAi() = OpenAIOkHttpClient.builder().baseUrl(
        url,
    ).apiKey("none").maxRetries(0).timeout(timeout).build()

    private fun Case.anthropic() = AnthropicOkHttpClient.builder().baseUrl(
        url,
    ).apiKey("none").maxRetries(0).timeout(timeout).build()

    @TestFactory
    fun `whole replies`() = listOf(
        named("OpenAI", calls("openai") { openAi().chat().completions().create(chat) }),
        named("Anthropic", calls("anthropic") { anthropic().messages().create(message) }),
    )

    @TestFactory
    fun `OpenAI's streams`() = lazyCalls("openai") { breaker ->
        breaker.call { openAi().chat().completions().createStreaming(chat) }
            .use { assertEquals(2, it.stream().toList().size) }
    }

    @TestFactory
    fun `Anthropic's streams`() = lazyCalls("anthropic") { breaker ->
        breaker.call { anthropic().messages().createStreaming(message) }
            .use { assertEquals(6, it.stream().toList().size) }
    }

    @Test
    fun `a stream that is left is a success after an item, and otherwise ignored`() {
        val breaker = Breaker("model")
        val client = caseOf("openai", "healthy").openAi()
        fun open() = breaker.call { client.chat().completions().createStreaming(chat) }
        open().use { it.stream().findFirst() }
        open().close()
        assertFailsWith<IllegalArgumentException> {
            breaker.call<Any> { client.async().chat().completions().createStreaming(chat) }
        }
        assertEquals(listOf(1, 0, 2), breaker.counts())
    }
}
