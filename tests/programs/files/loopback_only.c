/* Preloaded into a server that has no flag for its address, so that it listens on loopback only. */
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int descriptor, const struct sockaddr *address, socklen_t size)
{
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    if (address->sa_family == AF_INET) {
        v4 = *(const struct sockaddr_in *)address;
        v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        address = (const struct sockaddr *)&v4;
    } else if (address->sa_family == AF_INET6) {
        /* A dual-stack socket takes 127.0.0.1 in its mapped form. */
        v6 = *(const struct sockaddr_in6 *)address;
        v6.sin6_addr = (struct in6_addr){.s6_addr = {[10] = 0xff, 0xff, 127, 0, 0, 1}};
        address = (const struct sockaddr *)&v6;
    }
    return (int)syscall(SYS_bind, descriptor, address, size);
}
