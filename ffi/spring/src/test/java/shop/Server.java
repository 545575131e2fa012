package shop;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;

/** Answers each request on loopback with some bytes, and then closes, resets or hangs. */
final class Server implements AutoCloseable {
    final AtomicInteger requests = new AtomicInteger();
    final String address;
    private final List<AutoCloseable> open = new CopyOnWriteArrayList<>();
    private final String then;
    private volatile String reply;

    Server(String reply, String then) throws IOException {
        this.reply = reply;
        this.then = then;
        InetAddress loopback = InetAddress.getByName("127.0.0.1");
        if (then.equals("refuse")) {
            // Holding the port keeps any other program from listening on it.
            Socket unused = new Socket();
            unused.bind(new InetSocketAddress(loopback, 0));
            open.add(unused);
            address = "127.0.0.1:" + unused.getLocalPort();
            return;
        }
        ServerSocket listener = new ServerSocket(0, 50, loopback);
        open.add(listener);
        address = "127.0.0.1:" + listener.getLocalPort();
        new Thread(() -> serve(listener)).start();
    }

    static String reply(int status, String body) {
        return "HTTP/1.1 %d Status\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s"
                .formatted(status, body.length(), body);
    }

    static String redirect(String target) {
        return reply(302, "").replaceFirst("\r\n", "\r\nLocation: " + target + "\r\n");
    }

    void answer(int status, String body) {
        reply = reply(status, body);
    }

    String origin() {
        return "http://" + address;
    }

    private void serve(ServerSocket listener) {
        while (!listener.isClosed()) {
            try {
                Socket socket = listener.accept();
                open.add(socket);
                var lines = new BufferedReader(new InputStreamReader(socket.getInputStream()));
                lines.lines().takeWhile(line -> !line.isEmpty()).forEach(line -> {});
                requests.incrementAndGet();
                socket.getOutputStream().write(reply.getBytes(ISO_8859_1));
                if (then.equals("reset")) socket.setSoLinger(true, 0);
                if (!then.equals("hang")) socket.close();
            } catch (IOException | UncheckedIOException closed) {
                // The client has left, or the test is over.
            }
        }
    }

    @Override
    public void close() throws Exception {
        for (AutoCloseable socket : open) socket.close();
    }
}
