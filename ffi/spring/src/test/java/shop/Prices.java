package shop;

import caudao.spring.CircuitBreaker;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.stereotype.Service;
import org.springframework.web.client.RestClient;

@Service
public class Prices {
    private final RestClient client;

    Prices(RestClient.Builder builder, @Value("${prices.url}") String url) {
        client = builder.baseUrl(url).build();
    }

    @CircuitBreaker(name = "prices", fallbackMethod = "unknown")
    public String priceOf(String item) {
        return client.get().uri("/{item}", item).retrieve().body(String.class);
    }

    String unknown(String item, Exception error) {
        return "ask us about " + item;
    }
}
