package caudao.spring;

import caudao.Breakers;
import caudao.Registry;
import caudao.micrometer.BreakerMetrics;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.Map;
import org.springframework.aop.config.AopConfigUtils;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.boot.actuate.autoconfigure.health.ConditionalOnEnabledHealthIndicator;
import org.springframework.boot.actuate.health.Health;
import org.springframework.boot.actuate.health.HealthIndicator;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.web.client.RestClientCustomizer;
import org.springframework.boot.web.reactive.function.client.WebClientCustomizer;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.ImportBeanDefinitionRegistrar;
import org.springframework.context.annotation.Lazy;
import org.springframework.context.annotation.Role;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotationMetadata;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.client.RestClient;
import org.springframework.web.reactive.function.client.WebClient;

/** Gives an application a {@link Registry}, and joins it to whatever else the application has. */
@AutoConfiguration
@EnableConfigurationProperties(CaudaoProperties.class)
@Import(CaudaoAutoConfiguration.Proxies.class)
public class CaudaoAutoConfiguration {
    CaudaoAutoConfiguration() {}

    /** Never lazy, so that a wrong property always fails at start-up. */
    @Bean
    @Lazy(false)
    @ConditionalOnMissingBean
    Registry caudaoRegistry(CaudaoProperties properties, Environment environment) {
        return Registries.of(properties, Binder.get(environment));
    }

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static CircuitBreakerAdvisor caudaoAdvisor(
            ObjectProvider<Registry> registry, Environment environment) {
        return new CircuitBreakerAdvisor(SingletonSupplier.of(registry::getObject), environment);
    }

    /** With spring.aop.auto=false, the annotation would otherwise guard nothing. */
    static class Proxies implements ImportBeanDefinitionRegistrar {
        @Override
        public void registerBeanDefinitions(AnnotationMetadata type, BeanDefinitionRegistry beans) {
            AopConfigUtils.registerAutoProxyCreatorIfNecessary(beans);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass({RestClient.class, RestClientCustomizer.class})
    static class ForRestClient {
        @Bean
        @ConditionalOnMissingBean
        BreakerRequestInterceptor caudaoRequestInterceptor(Registry registry) {
            return new BreakerRequestInterceptor(registry);
        }

        @Bean
        RestClientCustomizer caudaoRestClientCustomizer(
                BreakerRequestInterceptor interceptor, CaudaoProperties properties) {
            return builder -> {
                if (properties.guardHttp()) RestClientBuilders.guard(builder, interceptor);
            };
        }

        @Bean
        static RestClientBuilders caudaoRestClientBuilders() {
            return new RestClientBuilders();
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass({WebClient.class, WebClientCustomizer.class})
    static class ForWebClient {
        @Bean
        @ConditionalOnMissingBean
        BreakerExchangeFilter caudaoExchangeFilter(Registry registry) {
            return new BreakerExchangeFilter(registry);
        }

        @Bean
        WebClientCustomizer caudaoWebClientCustomizer(
                BreakerExchangeFilter filter, CaudaoProperties properties) {
            return builder -> {
                if (properties.guardHttp()) builder.filter(filter);
            };
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass({HealthIndicator.class, ConditionalOnEnabledHealthIndicator.class})
    @ConditionalOnEnabledHealthIndicator("caudao")
    static class ForHealth {
        /** Up by default: restarting this process would not mend the service that it calls. */
        @Bean
        @ConditionalOnMissingBean(name = "caudaoHealthIndicator")
        HealthIndicator caudaoHealthIndicator(CaudaoProperties properties) {
            return () -> {
                Map<String, Object> health = Breakers.health();
                boolean isHealthy = (Boolean) health.get("healthy");
                String status = isHealthy ? "UP" : properties.healthWhenOpen().name();
                return Health.status(status).withDetails(health).build();
            };
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(MeterBinder.class)
    static class ForMetrics {
        @Bean
        @ConditionalOnMissingBean
        BreakerMetrics caudaoMetrics() {
            return new BreakerMetrics();
        }
    }
}
