/* Takes records from the user's code, and encodes each as a line.
 *
 * Python code can run in any callback, and may use the collector again. So a line is built in a
 * buffer of its own, and is added only when it is whole.
 */
#include "core.h"

#include <structmember.h>

/* Append the bytes that `encode` returns for the value. */
static bool add_by_python(Buffer *line, PyObject *encode, PyObject *value)
{
    PyObject *bytes = PyObject_CallFunctionObjArgs(encode, value, NULL);
    Span span;
    bool is_added = bytes && span_of(bytes, &span) && buffer_add(line, span.start, span.size);
    Py_XDECREF(bytes);
    return is_added;
}

static bool encode_pair(Collector *self, Buffer *line, PyObject *key, PyObject *value)
{
    if (!write_json(line, key, (JsonLevel)self->json_keys, true) &&
        !add_by_python(line, self->key_bytes, key))
        return false;
    if (!buffer_add(line, "\t", 1))
        return false;
    return write_json(line, value, (JsonLevel)self->json_values, false) ||
           add_by_python(line, self->value_bytes, value);
}

static bool encode_record(Collector *self, Buffer *line, PyObject *record)
{
    if (PyTuple_CheckExact(record) && PyTuple_Size(record) == 2)
        return encode_pair(self, line, PyTuple_GetItem(record, 0), PyTuple_GetItem(record, 1));
    return add_by_python(line, self->other_line, record);
}

/* Add the line if it has been encoded, free it, and call `on_full` if the collector is full. */
static bool finish_line(Collector *self, Buffer *line, bool is_encoded)
{
    bool is_added = is_encoded && self->add_line(self, line->data, line->size);
    buffer_free(line);
    if (!is_added || self->size <= self->capacity)
        return is_added;
    PyObject *result = PyObject_CallNoArgs(self->on_full);
    Py_XDECREF(result);
    return result != NULL;
}

static PyObject *emit(PyObject *object, PyObject *arguments, PyObject *named)
{
    static char *names[] = {"key", "value", NULL};
    Collector *self = (Collector *)object;
    PyObject *key, *value;
    /* Parsing the arguments takes as long as the encoding, so the usual call skips the parser. */
    if (!named && PyTuple_Size(arguments) == 2) {
        key = PyTuple_GetItem(arguments, 0);
        value = PyTuple_GetItem(arguments, 1);
    } else if (!PyArg_ParseTupleAndKeywords(arguments, named, "OO:emit", names, &key, &value))
        return NULL;
    Buffer line;
    buffer_init(&line);
    bool is_encoded = encode_pair(self, &line, key, value);
    return finish_line(self, &line, is_encoded) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *consume(PyObject *object, PyObject *records)
{
    Collector *self = (Collector *)object;
    PyObject *iterator = PyObject_GetIter(records), *record;
    Buffer line;
    buffer_init(&line);
    bool is_well = iterator != NULL;
    for (size_t count = 1; is_well && (record = PyIter_Next(iterator)); count++) {
        bool is_encoded = encode_record(self, &line, record);
        Py_DECREF(record);
        is_well = finish_line(self, &line, is_encoded) && (count % 4096 || !PyErr_CheckSignals());
    }
    Py_XDECREF(iterator);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *add(PyObject *object, PyObject *bytes)
{
    Collector *self = (Collector *)object;
    Span line;
    bool is_added = span_of(bytes, &line) && self->add_line(self, line.start, line.size);
    return is_added ? Py_NewRef(Py_None) : NULL;
}

PyObject *collector_new(PyTypeObject *type, PyObject *arguments, AddLine add_line)
{
    PyObject *key_bytes, *value_bytes, *other_line, *on_full;
    int json_keys, json_values;
    Py_ssize_t capacity;
    if (!PyArg_ParseTuple(arguments, "(OOOii)nO", &key_bytes, &value_bytes, &other_line, &json_keys,
                          &json_values, &capacity, &on_full))
        return NULL;
    Collector *self = (Collector *)PyType_GenericAlloc(type, 0);
    if (self) {
        self->key_bytes = Py_NewRef(key_bytes);
        self->value_bytes = Py_NewRef(value_bytes);
        self->other_line = Py_NewRef(other_line);
        self->on_full = Py_NewRef(on_full);
        self->json_keys = json_keys;
        self->json_values = json_values;
        self->capacity = capacity;
        self->add_line = add_line;
    }
    return (PyObject *)self;
}

/* The callbacks never change, so a cycle can be broken elsewhere, and tp_clear is not needed. */
static int traverse(PyObject *object, visitproc visit, void *arg)
{
    Collector *self = (Collector *)object;
    Py_VISIT(Py_TYPE(object));
    Py_VISIT(self->key_bytes);
    Py_VISIT(self->value_bytes);
    Py_VISIT(self->other_line);
    Py_VISIT(self->on_full);
    return 0;
}

void collector_dealloc(PyObject *object)
{
    Collector *self = (Collector *)object;
    PyObject *type = (PyObject *)Py_TYPE(object);
    PyObject_GC_UnTrack(object);
    Py_DECREF(self->key_bytes);
    Py_DECREF(self->value_bytes);
    Py_DECREF(self->other_line);
    Py_DECREF(self->on_full);
    PyObject_GC_Del(object);
    Py_DECREF(type);
}

static PyMethodDef methods[] = {
    {"emit", (PyCFunction)(void (*)(void))emit, METH_VARARGS | METH_KEYWORDS, NULL},
    {"consume", consume, METH_O, NULL},
    {"add", add, METH_O, NULL},
    {0},
};

static PyMemberDef members[] = {
    {"size", T_PYSSIZET, offsetof(Collector, size), READONLY, NULL},
    {0},
};

PyType_Spec collector_spec = {
    .name = "hdpmanager.core._c.Collector",
    .basicsize = sizeof(Collector),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC |
             Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = (PyType_Slot[]){
        {Py_tp_methods, methods},
        {Py_tp_members, members},
        {Py_tp_traverse, traverse},
        {0},
    },
};
