package caudao.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Guards each call of a bean's method with a breaker. A future, or a reactive type such as {@code
 * Mono}, is counted when it ends, and carries a rejection as its error.
 *
 * <p>As with {@code @Transactional}, a call that the bean makes to itself is not guarded.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
public @interface CircuitBreaker {
    /** The breaker's name in the application's registry. It may hold a {@code ${property}}. */
    String name();

    /**
     * The bean's method that stands in after a rejection or a failure. It has the same return type,
     * and takes either the error alone, or the call's arguments and then the error. Of several with
     * this name, the one whose error type is closest runs. If none fits, the caller gets the error.
     */
    String fallbackMethod() default "";
}
