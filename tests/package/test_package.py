"""Gets devlog in each way that a user can, outside the checkout, and builds and runs a program against it."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parent.parent
BUILD = Path(os.environ["DEVLOG_BUILD"])
NVCC = os.environ["CUDACXX"]
JOBS = f"-j{os.cpu_count()}"


class Way(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="devlog-package-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.user = Path(shutil.copytree(HERE / "user", self.folder / "user"))
        rings = tempfile.TemporaryDirectory(prefix="devlog-package-", dir="/dev/shm")
        self.addCleanup(rings.cleanup)
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("DEVLOG_")}
        self.environment["DEVLOG_DIR"] = rings.name

    def execute(self, *command, status=0, **environment):
        done = subprocess.run(
            [str(word) for word in command],
            cwd=self.folder,
            env=self.environment | environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual(done.returncode, status, f"{done.args}\n{done.stdout}{done.stderr}")
        return done

    def install(self):
        """Installs devlog, moves the installed tree, and returns its new path."""
        self.execute("cmake", "--install", BUILD, "--prefix", self.folder / "first")
        return (self.folder / "first").rename(self.folder / "moved")

    def compile(self, flags, nvcc=NVCC):
        self.execute(nvcc, "-std=c++17", "-Werror=all-warnings", self.user / "app.cu", *flags, "-o", "app")
        return self.folder / "app"

    def flags(self, tree):
        flags = self.execute(tree / "bin/devlog", "flags").stdout
        self.assertIn(f"-I{tree}/include", flags)
        return shlex.split(flags)

    def build_project(self, *options):
        """Builds the user's project, and checks that devlog has added nothing to its commands but an include path."""
        build = self.folder / "build"
        own = [
            "-DCMAKE_CUDA_ARCHITECTURES=75-virtual",
            "-DCMAKE_CUDA_FLAGS=-DMINE",
            "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
        ]
        self.execute("cmake", "-S", self.user, "-B", build, *own, *options)
        self.execute("cmake", "--build", build, JOBS)
        commands = json.loads((build / "compile_commands.json").read_text())
        commands = [shlex.split(each["command"]) for each in commands if each["file"].endswith("app.cu")]
        self.assertEqual(len(commands), 2)
        plumbing = ("-I", "-isystem", "--options-file", "-forward-unknown", "-x", "-c", "-o")
        for command in commands:
            self.assertEqual(
                [word for word in command if word.startswith("-") and not word.startswith(plumbing)],
                ["-DMINE", "--generate-code=arch=compute_75,code=[compute_75]"],
            )
        return build / "app"

    def assert_logs(self, command, devlog, **environment):
        """Checks that the program logs, and that header, library and command agree on a version. Returns it."""
        done = self.execute(*command, **environment)
        header, library, gpus = done.stdout.split()
        self.assertIn("hello from the host, 42", done.stderr)
        self.assertEqual("hello from the kernel, 42" in done.stderr, gpus != "0")
        self.assertRegex(header, r"^\d+\.\d+\.\d+$")
        self.assertEqual(library, header)
        self.assertEqual(self.execute(devlog, "--version").stdout, f"devlog {header}\n")
        return header

    def assert_tree_works(self, tree):
        for path in ("share/man/man1/devlog.1", "share/doc/devlog/LICENSE"):
            self.assertTrue((tree / path).is_file(), path)
        devlog = tree / "bin/devlog"
        app = self.compile(self.flags(tree))
        self.assert_logs([app], devlog)
        self.assertIn(f"{tree}/", self.execute("ldd", app).stdout)
        self.assert_logs([devlog, "run", "--", app], devlog)
        loaded = self.execute(devlog, "run", "--", "cat", "/proc/self/maps").stdout
        self.assertIn(f"{tree}/", loaded)
        self.assertNotIn(str(BUILD), loaded)

    def package(self, generator, pattern):
        self.execute("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", self.folder)
        (package,) = self.folder.glob(pattern)
        return package


class FindPackage(Way):
    def test_a_moved_tree_is_found(self):
        tree = self.install()
        self.assert_logs([self.build_project(f"-DCMAKE_PREFIX_PATH={tree}")], tree / "bin/devlog")
        self.assertIn("libdevlog.so", self.execute("ldd", self.folder / "build/libstatements.so").stdout)
        for path in [*tree.rglob("*.cmake"), *tree.rglob("*.pc")]:
            for place in (SOURCE, BUILD, self.folder):
                self.assertNotIn(f"{place}/", path.read_text(), path)


class FetchContent(Way):
    def test_a_git_url_is_fetched_and_built(self):
        # A repository of the files as they are now, committed or not.
        origin = self.folder / "origin"
        for name in ("cmake", "devlog", "docs", "host"):
            shutil.copytree(SOURCE / name, origin / name)
        for name in ("CMakeLists.txt", "LICENSE"):
            shutil.copy(SOURCE / name, origin)
        git = ["git", "-C", origin, "-c", "user.name=user", "-c", "user.email=user@example.invalid"]
        self.execute(*git, "init", "--initial-branch=main")
        self.execute(*git, "add", ".")
        self.execute(*git, "commit", "--no-gpg-sign", "--message=devlog")

        app = self.build_project(f"-DURL={origin.as_uri()}")
        self.assert_logs([app], app.parent / "_deps/devlog-build/bin/devlog")
        self.assertFalse((app.parent / "CPackConfig.cmake").exists())


class PkgConfig(Way):
    def test_a_moved_tree_gives_its_flags(self):
        tree = self.install()
        (description,) = tree.rglob("devlog.pc")

        def ask(*options):
            return self.execute(
                "pkg-config", *options, "devlog", PKG_CONFIG_PATH=str(description.parent)
            ).stdout.strip()

        app = self.compile(shlex.split(ask("--cflags", "--libs")))
        version = self.assert_logs([app], tree / "bin/devlog", LD_LIBRARY_PATH=ask("--variable=libdir"))
        self.assertEqual(ask("--modversion"), version)


class Tarball(Way):
    def test_it_works_wherever_it_is_unpacked(self):
        self.execute("tar", "-xf", self.package("TGZ", "devlog-*.tar.gz"), "--one-top-level=unpacked")
        (tree,) = (self.folder / "unpacked").iterdir()
        self.assert_tree_works(tree)


@unittest.skipUnless(shutil.which("dpkg-shlibdeps"), "building a .deb needs dpkg-dev")
class DebianPackage(Way):
    def test_it_works_and_depends_on_no_cuda(self):
        package = self.package("DEB", "devlog_*.deb")
        depends = self.execute("dpkg-deb", "--field", package, "Depends").stdout
        self.assertIn("zlib1g", depends)
        self.assertNotRegex(depends, "cuda|nvidia")
        self.execute("dpkg-deb", "--extract", package, "root")
        self.assert_tree_works(self.folder / "root/usr")


class CommandAlone(Way):
    def test_it_builds_with_no_cuda_and_reads_rings_and_archives(self):
        build = self.folder / "build"
        options = ["-DDEVLOG_LIBRARY=OFF", "-DCMAKE_BUILD_TYPE=Debug"]
        self.execute("cmake", "-S", SOURCE, "-B", build, *options, "-DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON")
        self.execute("cmake", "--build", build, JOBS)
        self.assertNotIn("nvcc", (build / "CMakeCache.txt").read_text())
        self.execute("cmake", "--install", build, "--prefix", "alone")
        devlog = self.folder / "alone/bin/devlog"
        self.assertNotRegex(self.execute("ldd", devlog).stdout, "libcuda|libdevlog")

        self.execute(self.compile(self.flags(self.install())), "fail", status=3, DEVLOG_FILE="run.dlog")
        for source in ([], ["run.dlog"]):
            self.assertIn("hello from the host, 42", self.execute(devlog, "dump", *source).stdout)
            self.assertIn("with status 3", self.execute(devlog, "report", *source).stdout)


@unittest.skipUnless(os.environ.get("DEVLOG_NVCC_12"), "DEVLOG_NVCC_12 doesn't name the nvcc of a CUDA 12 toolkit")
class Cuda12(Way):
    def test_the_header_compiles_and_logs(self):
        nvcc = os.environ["DEVLOG_NVCC_12"]
        self.assertIn("release 12.", self.execute(nvcc, "--version").stdout)
        tree = self.install()
        architectures = [f"-gencode=arch=compute_{each},code=sm_{each}" for each in ("80", "90a")]
        app = self.compile([*self.flags(tree), *architectures, "-gencode=arch=compute_75,code=compute_75"], nvcc)
        self.assert_logs([app], tree / "bin/devlog")


if __name__ == "__main__":
    unittest.main()
