package shop;

import caudao.Registry;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;

/** Asks a service that is down for prices, and prints what its breaker made of that. */
@SpringBootApplication
public class Shop {
    public static void main(String[] arguments) throws IOException {
        HttpServer down = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        down.createContext(
                "/",
                exchange -> {
                    exchange.sendResponseHeaders(503, -1);
                    exchange.close();
                });
        down.start();
        System.setProperty("prices.url", "http://127.0.0.1:" + down.getAddress().getPort());
        try (var shop = SpringApplication.run(Shop.class, arguments)) {
            for (int call = 0; call < 3; call++) {
                System.out.println(shop.getBean(Prices.class).priceOf("tea"));
            }
            System.out.println(shop.getBean(Registry.class).get("prices").getState());
        } finally {
            down.stop(0);
        }
    }
}
