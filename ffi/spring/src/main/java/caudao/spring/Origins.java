package caudao.spring;

import java.net.URI;
import java.util.Locale;

/** Names the breakers of HTTP requests. */
final class Origins {
    private static final int LONGEST_HOST_AND_PORT = 261;

    private Origins() {}

    /** Gives {@code scheme://host:port}, or null if there is no such server to guard. */
    static String of(URI uri) {
        // getHost() is null for a name with an underscore, as containers often have.
        String authority = uri.getRawAuthority();
        boolean isPlain = "http".equalsIgnoreCase(uri.getScheme());
        if (authority == null || !isPlain && !"https".equalsIgnoreCase(uri.getScheme()))
            return null;
        String host = authority.substring(authority.lastIndexOf('@') + 1).toLowerCase(Locale.ROOT);
        if (host.length() > LONGEST_HOST_AND_PORT) return null;
        boolean hasPort = host.lastIndexOf(':') > host.lastIndexOf(']');
        return (isPlain ? "http://" : "https://")
                + host
                + (hasPort ? "" : isPlain ? ":80" : ":443");
    }
}
