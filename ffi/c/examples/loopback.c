/* Guards connections to a loopback service that is down at first, and then comes up. */
#include <arpa/inet.h>
#include <caudao.h>
#include <err.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static struct sockaddr_in address = {.sin_family = AF_INET};

/* Returns 0, or an errno. */
static int ping(void) {
    int client = socket(AF_INET, SOCK_STREAM, 0);
    int error = connect(client, (struct sockaddr *)&address, sizeof address) ? errno : 0;
    close(client);
    return error;
}

static void print_change(const caudao_event *event, void *context) {
    fprintf(context, "%s is %s (%s)\n", event->name, caudao_state_name(event->to),
            event->error ? event->error : event->reason);
}

/* Returns how long the circuit stays open, if it rejected the call. */
static caudao_ms guarded_ping(caudao_breaker *breaker) {
    caudao_permit permit;
    if (caudao_acquire(breaker, &permit) != CAUDAO_OK) {
        printf("not tried: %s\n", caudao_last_error());
        return permit.retry_after;
    }
    int error = ping();
    puts(error ? "ping failed" : "ping answered");
    if (error)
        caudao_failure_with(&permit, strerror(error), 0);
    else
        caudao_success(&permit);
    return 0;
}

/* The first call picks a free port, and later ones use it again. */
static int start_service(void) {
    int service = socket(AF_INET, SOCK_STREAM, 0);
    socklen_t size = sizeof address;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    if (bind(service, (struct sockaddr *)&address, size) || listen(service, 1) ||
        getsockname(service, (struct sockaddr *)&address, &size))
        err(1, "listen");
    return service;
}

int main(void) {
    close(start_service());

    caudao_options options = caudao_options_new();
    options.consecutive_failures = 3;
    options.open_for = 500;
    caudao_breaker *breaker;
    if (caudao_new("inventory", &options, &breaker) != CAUDAO_OK)
        errx(1, "%s", caudao_last_error());
    caudao_on_state_change(breaker, print_change, stdout, NULL, NULL);

    caudao_ms wait = 0;
    while (wait == 0)
        wait = guarded_ping(breaker);

    int service = start_service();
    poll(NULL, 0, (int)wait + 1);
    guarded_ping(breaker);

    caudao_release(breaker);
    close(service);
    return 0;
}
