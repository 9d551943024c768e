/* A collector that keeps lines in the order in which they come. */
#include "core.h"

typedef struct {
    Collector base;
    Buffer block;
} LineCollector;

static bool add_line(Collector *base, const char *line, Py_ssize_t size)
{
    Buffer *block = &((LineCollector *)base)->block;
    bool is_added = buffer_add(block, line, size) && buffer_add(block, "\n", 1);
    if (is_added)
        base->size = block->size;
    block->size = base->size;
    return is_added;
}

static PyObject *take(PyObject *object, PyObject *Py_UNUSED(nothing))
{
    LineCollector *self = (LineCollector *)object;
    PyObject *block = PyBytes_FromStringAndSize(self->block.data, self->block.size);
    if (block) {
        buffer_free(&self->block);
        self->base.size = 0;
    }
    return block;
}

static PyObject *lines_new(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(named))
{
    LineCollector *self = (LineCollector *)collector_new(type, arguments, add_line);
    if (self)
        buffer_init(&self->block);
    return (PyObject *)self;
}

static void lines_dealloc(PyObject *object)
{
    buffer_free(&((LineCollector *)object)->block);
    collector_dealloc(object);
}

static PyMethodDef methods[] = {
    {"take", take, METH_NOARGS, NULL},
    {0},
};

PyType_Spec lines_spec = {
    .name = "hdpmanager.core._c.LineCollector",
    .basicsize = sizeof(LineCollector),
    .flags = Py_TPFLAGS_DEFAULT,
    .slots = (PyType_Slot[]){
        {Py_tp_new, lines_new},
        {Py_tp_dealloc, lines_dealloc},
        {Py_tp_methods, methods},
        {0},
    },
};
