#include "run/protocol.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/text.h"

bool protocol_send(int socket, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        const ssize_t count = send(socket, (const char *)data + done, size - done, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            return false;
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

bool protocol_send_with_line(int socket, const void *head, size_t size, const char *line) {
    struct text message = {0};
    text_add_bytes(&message, head, size);
    text_add(&message, line);
    const bool is_sent = protocol_send(socket, message.data, message.length);
    text_free(&message);
    return is_sent;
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
