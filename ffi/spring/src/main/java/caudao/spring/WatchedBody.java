package caudao.spring;

import java.io.IOException;
import java.io.OutputStream;
import java.util.function.Consumer;
import org.springframework.http.StreamingHttpOutputMessage.Body;

/** Tells a body whose source failed from a connection that did, which RestClient reports alike. */
record WatchedBody(Body body, Consumer<Throwable> onSourceError) implements Body {
    @Override
    public boolean repeatable() {
        return body.repeatable();
    }

    @Override
    public void writeTo(OutputStream output) throws IOException {
        Connection connection = new Connection(output);
        try {
            body.writeTo(connection);
        } catch (Throwable error) {
            if (!connection.broke) onSourceError.accept(error);
            throw error;
        }
    }

    private interface Write {
        void run() throws IOException;
    }

    private static final class Connection extends OutputStream {
        private final OutputStream output;
        boolean broke;

        Connection(OutputStream output) {
            this.output = output;
        }

        @Override
        public void write(int value) throws IOException {
            watch(() -> output.write(value));
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            watch(() -> output.write(bytes, offset, length));
        }

        @Override
        public void flush() throws IOException {
            watch(output::flush);
        }

        @Override
        public void close() throws IOException {
            watch(output::close);
        }

        private void watch(Write write) throws IOException {
            try {
                write.run();
            } catch (Throwable error) {
                broke = true;
                throw error;
            }
        }
    }
}
