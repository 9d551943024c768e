/* A gate that threads pass one at a time. The interpreter's lock guards its fields, so a thread
 * that finds it free takes no other lock.
 */
#include "core.h"

#include <structmember.h>
#include <time.h>

typedef struct {
    PyObject_HEAD
    PyObject *target;
    unsigned long owner;
    Py_ssize_t depth; /* This counts the owner's nested entries, and is 0 if the gate is free. */
} Gate;

static void enter(Gate *self)
{
    unsigned long thread = PyThread_get_thread_ident();
    while (self->depth && self->owner != thread) {
        Py_BEGIN_ALLOW_THREADS
        nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
        Py_END_ALLOW_THREADS
    }
    self->owner = thread;
    self->depth++;
}

static PyObject *emit(PyObject *object, PyObject *arguments, PyObject *named)
{
    Gate *self = (Gate *)object;
    enter(self);
    PyObject *target = Py_NewRef(self->target ? self->target : Py_None);
    PyObject *result = PyObject_Call(target, arguments, named);
    Py_DECREF(target);
    self->depth--;
    return result;
}

static PyObject *enter_block(PyObject *object, PyObject *Py_UNUSED(nothing))
{
    enter((Gate *)object);
    return Py_NewRef(Py_None);
}

static PyObject *exit_block(PyObject *object, PyObject *Py_UNUSED(error))
{
    ((Gate *)object)->depth--;
    return Py_NewRef(Py_None);
}

static int traverse(PyObject *object, visitproc visit, void *arg)
{
    Py_VISIT(Py_TYPE(object));
    Py_VISIT(((Gate *)object)->target);
    return 0;
}

static int clear(PyObject *object)
{
    Py_CLEAR(((Gate *)object)->target);
    return 0;
}

static void dealloc(PyObject *object)
{
    PyObject *type = (PyObject *)Py_TYPE(object);
    PyObject_GC_UnTrack(object);
    clear(object);
    PyObject_GC_Del(object);
    Py_DECREF(type);
}

static PyMethodDef methods[] = {
    {"emit", (PyCFunction)(void (*)(void))emit, METH_VARARGS | METH_KEYWORDS, NULL},
    {"__enter__", enter_block, METH_NOARGS, NULL},
    {"__exit__", exit_block, METH_VARARGS, NULL},
    {0},
};

static PyMemberDef members[] = {
    {"target", T_OBJECT_EX, offsetof(Gate, target), 0, NULL},
    {0},
};

PyType_Spec gate_spec = {
    .name = "hdpmanager.core._c.Gate",
    .basicsize = sizeof(Gate),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .slots = (PyType_Slot[]){
        {Py_tp_new, PyType_GenericNew},
        {Py_tp_dealloc, dealloc},
        {Py_tp_traverse, traverse},
        {Py_tp_clear, clear},
        {Py_tp_methods, methods},
        {Py_tp_members, members},
        {0},
    },
};
