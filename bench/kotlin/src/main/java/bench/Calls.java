package bench;

import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** JMH's processor reads only Java. Each fork runs one subject, which its threads share. */
@State(Scope.Benchmark)
public class Calls {
    @Param("healthy")
    public String path;

    @Param("bare")
    public String library;

    private Subject subject;

    @Setup
    public void prepare() {
        subject = SubjectKt.subject(path, library);
    }

    @Benchmark
    public Object call() {
        return subject.run();
    }
}
