package caudao.spring;

import caudao.BreakerOptions;
import caudao.Breakers;
import caudao.Registry;
import java.net.URI;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.DefaultValue;

/** Makes the application's registry from its properties. */
final class Registries {
    private static final String FILTER = "(?i)(ignore|success|failure)[-_]?on(\\.\\d+)?";

    /** The options that name classes, which only this JVM can read. */
    record Filters(List<Class<?>> ignoreOn, List<Class<?>> successOn, List<Class<?>> failureOn) {}

    /** The same properties as {@link CaudaoProperties}, for their filters. */
    record AllFilters(Filters defaults, @DefaultValue Map<String, Filters> breakers) {}

    private Registries() {}

    static Registry of(CaudaoProperties properties, Binder binder) {
        AllFilters filters = binder.bindOrCreate(CaudaoProperties.PREFIX, AllFilters.class);
        Map<String, BreakerOptions> overrides = new HashMap<>();
        for (var entry : properties.breakers().entrySet()) {
            String name = entry.getKey();
            String path = "caudao.breakers." + name;
            overrides.put(
                    withPort(name), options(path, entry.getValue(), filters.breakers().get(name)));
        }
        var defaults = options("caudao.defaults", properties.defaults(), filters.defaults());
        return new Registry(properties.maxSize(), defaults, overrides);
    }

    /** An origin's breaker always has the port in its name, which a user may leave out. */
    private static String withPort(String name) {
        if (!name.matches("https?://[\\w.-]+/?")) return name;
        return Objects.requireNonNullElse(Origins.of(URI.create(name)), name);
    }

    private static BreakerOptions options(String path, Map<String, String> text, Filters filters) {
        Map<String, String> byPath = new HashMap<>();
        Set<String> seen = new HashSet<>();
        // Sources may spell one option differently, and the one with precedence comes first.
        text.forEach(
                (key, value) -> {
                    String letters = key.toLowerCase(Locale.ROOT).replaceAll("[-_.]", "");
                    if (!key.matches(FILTER) && seen.add(letters)) {
                        byPath.put(path + "." + key, value);
                    }
                });
        BreakerOptions options = Breakers.parseOptions(byPath, path);
        if (filters != null) {
            set(options::ignoreOn, filters.ignoreOn(), path + ".ignore-on");
            set(options::successOn, filters.successOn(), path + ".success-on");
            set(options::failureOn, filters.failureOn(), path + ".failure-on");
        }
        return options;
    }

    private static void set(
            Consumer<Predicate<Throwable>> filter, List<Class<?>> types, String path) {
        if (types == null) return;
        for (Class<?> type : types) {
            if (!Throwable.class.isAssignableFrom(type)) {
                throw new IllegalArgumentException(path + ": " + type + " is not an exception");
            }
        }
        filter.accept(error -> types.stream().anyMatch(type -> type.isInstance(error)));
    }
}
