"""Ctrl-C is heard during a long call, and while compiling."""

import _thread
import signal
import threading
import time

import numba
import numpy as np
import pytest
from numba.core import event

import topicsmith as ts
from topicsmith import notes
from topicsmith.aside import aside
from topicsmith.engine import inference
from topicsmith.engine.workers import Team
from topicsmith.numerics.declare import inlined, kernel

MANY = 10**9
PATIENCE = 30  # seconds; reached only if a test is failing


@pytest.fixture(autouse=True)
def hearing():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    yield
    signal.signal(signal.SIGINT, before)


def test_work_aside_gives_its_result_or_error_and_leaves_no_thread():
    before = threading.active_count()
    with notes.quiet():
        assert aside(MANY, notes.is_quiet) is True
    assert aside(MANY, int, "11", base=2) == 3
    with pytest.raises(ZeroDivisionError):
        aside(MANY, divmod, 1, 0)
    assert aside(MANY, threading.get_ident) != aside(10, threading.get_ident)
    assert threading.active_count() == before


def test_ctrl_c_does_not_wait_for_a_long_call_and_the_work_stops_after_it():
    call, ended, steps = threading.Lock(), threading.Event(), []
    call.acquire()

    def work():
        try:
            _thread.interrupt_main()
            call.acquire(timeout=PATIENCE)  # one call, deaf until it is released
            steps.append("went on")
        finally:
            ended.set()

    began = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        aside(MANY, work)
    assert time.monotonic() - began < PATIENCE
    call.release()
    assert ended.wait(PATIENCE) and not steps


def test_ctrl_c_does_not_wait_for_a_teams_helper():
    released, finished = threading.Event(), []

    def work(member):
        if member == 0:
            raise KeyboardInterrupt
        finished.append(released.wait(PATIENCE))

    with pytest.raises(KeyboardInterrupt), Team(2) as team:
        team.run(work, abort=list)
    assert not finished
    released.set()


def test_few_words_of_many_topics_are_inferred_off_the_main_thread(monkeypatch):
    threads, kernels = [], inference.load_kernels

    def watched(*source):
        def call(*arguments, **more):
            threads.append(threading.current_thread())
            return kernels(*source)(*arguments, **more)

        return call

    model = ts.LDA.from_parameters(np.full((1024, 2048), 1 / 2048), 0.1)
    monkeypatch.setattr(inference, "load_kernels", watched)
    model.transform(np.ones((1, 2048), int))
    assert any(thread is not threading.main_thread() for thread in threads)


@inlined
def _next(number):
    return number + 1


def _twice_the_next(number):
    return 2 * _next(number)


def test_ctrl_c_while_compiling_is_heard_and_the_function_still_works(monkeypatch, tmp_path):
    heard = threading.Event()

    class Interrupting(event.Listener):
        def on_start(self, _):
            if not heard.is_set():
                _thread.interrupt_main()
                heard.wait(PATIENCE)

        def on_end(self, _):
            pass

    monkeypatch.setenv("TOPICSMITH_CACHE", str(tmp_path))
    outer = kernel(_twice_the_next)
    with event.install_listener("numba:compile", Interrupting()):
        with pytest.raises(KeyboardInterrupt):
            outer(1)
        heard.set()
        with numba.core.compiler_lock.global_compiler_lock:  # free once the compiling has ended
            assert outer.declared.signatures
    assert outer(1) == 4
