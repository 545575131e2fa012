package caudao.spring;

import caudao.internal.TrackedCall;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.client.ClientHttpResponse;

/** A response whose call is counted when its body ends, breaks or is closed. */
final class FollowedResponse implements ClientHttpResponse {
    private final ClientHttpResponse response;
    private final TrackedCall call;

    FollowedResponse(ClientHttpResponse response, TrackedCall call) {
        this.response = response;
        this.call = call;
    }

    @Override
    public HttpStatusCode getStatusCode() throws IOException {
        return response.getStatusCode();
    }

    @Override
    public String getStatusText() throws IOException {
        return response.getStatusText();
    }

    @Override
    public HttpHeaders getHeaders() {
        return response.getHeaders();
    }

    @Override
    public InputStream getBody() throws IOException {
        try {
            return new Body(response.getBody());
        } catch (IOException | RuntimeException error) {
            call.threw(error);
            throw error;
        }
    }

    @Override
    public void close() {
        call.succeeded();
        response.close();
    }

    private interface Read {
        int run() throws IOException;
    }

    private final class Body extends FilterInputStream {
        Body(InputStream source) {
            super(source);
        }

        @Override
        public int read() throws IOException {
            return watch(in::read);
        }

        @Override
        public int read(byte[] bytes, int offset, int length) throws IOException {
            return watch(() -> in.read(bytes, offset, length));
        }

        @Override
        public void close() throws IOException {
            call.succeeded();
            in.close();
        }

        private int watch(Read read) throws IOException {
            try {
                int result = read.run();
                if (result == -1) call.succeeded();
                return result;
            } catch (IOException | RuntimeException error) {
                // With Reactor Netty, a body that breaks throws an unchecked error.
                call.threw(error);
                throw error;
            }
        }
    }
}
