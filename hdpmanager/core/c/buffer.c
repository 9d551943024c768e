/* A growing buffer of bytes. A short record needs no allocation. */
#include "core.h"

void buffer_init(Buffer *buffer)
{
    buffer->data = buffer->first;
    buffer->size = 0;
    buffer->room = sizeof buffer->first;
}

void buffer_free(Buffer *buffer)
{
    if (buffer->data != buffer->first)
        PyMem_Free(buffer->data);
    buffer_init(buffer);
}

bool buffer_grow(Buffer *buffer, Py_ssize_t more)
{
    bool is_first = buffer->data == buffer->first;
    size_t room = (size_t)buffer->size + (size_t)buffer->size / 2 + (size_t)more + 64;
    char *data = PyMem_Realloc(is_first ? NULL : buffer->data, room);
    if (!data) {
        PyErr_NoMemory();
        return false;
    }
    if (is_first)
        memcpy(data, buffer->first, (size_t)buffer->size);
    buffer->data = data;
    buffer->room = (Py_ssize_t)room;
    return true;
}
