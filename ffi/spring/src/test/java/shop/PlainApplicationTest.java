package shop;

import static org.assertj.core.api.Assertions.assertThat;

import caudao.spring.CircuitBreaker;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;

/** Only a JVM that really lacks the optional libraries shows that none of them is needed. */
class PlainApplicationTest {
    @EnableAutoConfiguration
    static class Application {
        @CircuitBreaker(name = "plain", fallbackMethod = "spare")
        public String call() throws IOException {
            throw new IOException();
        }

        String spare(Exception error) {
            return "the fallback ran";
        }

        public static void main(String[] arguments) throws IOException {
            try (var context = SpringApplication.run(Application.class)) {
                System.out.println(context.getBean(Application.class).call());
            }
        }
    }

    @Test
    void runsWithNoWebReactorActuatorOrMicrometer() throws Exception {
        String needed =
                ".*classes|(caudao|jna|kotlin-stdlib|kotlinx-coroutines-core-jvm|spring-(boot|boot-autoconfigure|aop|beans|context|core|expression|jcl))-\\d.*";
        String classPath =
                Arrays.stream(System.getProperty("java.class.path").split(File.pathSeparator))
                        .filter(entry -> new File(entry).getName().matches(needed))
                        .collect(Collectors.joining(File.pathSeparator));
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        Process process =
                new ProcessBuilder(
                                java,
                                "-XX:TieredStopAtLevel=1",
                                "-cp",
                                classPath,
                                Application.class.getName())
                        .redirectErrorStream(true)
                        .start();
        assertThat(new String(process.getInputStream().readAllBytes()))
                .contains("the fallback ran");
        assertThat(process.waitFor()).isZero();
    }
}
