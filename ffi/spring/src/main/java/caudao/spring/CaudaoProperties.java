package caudao.spring;

import java.util.Map;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The starter's properties. The options stay text here, for the library to read and check.
 *
 * @param defaults Options for every breaker, such as open-for.
 * @param breakers Options by a breaker's name, which are laid over the defaults.
 * @param maxSize The most breakers that the registry holds.
 * @param guardHttp Whether the builders of RestClient and WebClient guard each request.
 * @param healthWhenOpen The health indicator's status while a circuit is open.
 */
@ConfigurationProperties(prefix = CaudaoProperties.PREFIX, ignoreUnknownFields = false)
record CaudaoProperties(
        @DefaultValue Map<String, String> defaults,
        @DefaultValue Map<String, Map<String, String>> breakers,
        Integer maxSize,
        @DefaultValue("true") boolean guardHttp,
        @DefaultValue("UP") Health healthWhenOpen) {
    static final String PREFIX = "caudao";

    /** Actuator's statuses, which may not be on the class path. */
    enum Health {
        UP,
        UNKNOWN,
        OUT_OF_SERVICE,
        DOWN
    }
}
