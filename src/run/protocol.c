#include "run/protocol.h"

#include <errno.h>
#include <sys/socket.h>

bool protocol_send(int socket, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t count = send(socket, (const char *)data + done, size - done, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            return false;
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

bool protocol_receive(int socket, void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t count = recv(socket, (char *)data + done, size - done, 0);
        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}
