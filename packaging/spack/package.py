# SPDX-License-Identifier: BSD-3-Clause

from pathlib import Path

from spack_repo.builtin.build_systems.cmake import CMakePackage

from spack.package import conflicts, depends_on, license, requires, variant, version

# By variant, which is also the end of a CMake option: its default, its package, and what it is for.
OPTIONAL = {
    "otf2": (True, "otf2@3:", "OTF2 traces and scorep-score"),
    "expat": (True, "expat", "Reading Cube's and TAU's profiles, and valgrind's reports"),
    "archive": (True, "libarchive", "Packs, and writing Cube's profiles"),
    "zstd": (True, "zstd", "Packs, and other files that zstd compresses"),
    "protobuf": (True, "protobuf-c", "Perfetto's and pprof's files"),
    "ncurses": (True, "ncurses", "The full screen of stave top"),
    "microhttpd": (True, "libmicrohttpd", "stave view"),
    "zydis": (False, "zydis@4:", "--probe and stave loops"),
    "inih": (True, "libinih", "Counters"),
    "pfm": (True, "libpfm4", "The CPU's native event names"),
    "hwloc": (True, "hwloc@2:", "stave counters --topology"),
    "cuda": (False, "cuda@12:", "Measuring CUDA, with --gpu"),
    "fortran": (True, "fortran", "Compiled Fortran modules"),
}


class Stave(CMakePackage):
    """Measures MPI, threaded and GPU programs, and says why they are slow.

    One installation serves every MPI library, so it depends on none.
    """

    # The checkout that holds this recipe. A copy of the recipe names the site's own repository.
    git = Path(__file__).resolve().parents[2].as_uri()

    license("BSD-3-Clause")

    version("main", branch="main")

    for option, (is_default, needed, purpose) in OPTIONAL.items():
        variant(option, default=is_default, description=purpose)
        depends_on(needed, when=f"+{option}",
                   type="build" if option == "fortran" else ("build", "link"))

    depends_on("c", type="build")
    depends_on("cxx", type="build")  # for libstdc++'s demangler
    depends_on("cmake@3.18:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("elfutils")
    depends_on("yajl@2:")
    depends_on("zlib-api")

    requires("platform=linux")
    requires("target=x86_64:", "target=aarch64:", policy="one_of")
    requires("%c=gcc", "target=x86_64: %c=llvm", policy="one_of")
    requires("%fortran=gcc", when="+fortran", msg="the modules are compiled by gfortran")
    conflicts("+zydis", when="target=aarch64:", msg="Stave decodes x86-64 code only")

    sanity_check_is_file = ["bin/stave", "lib/stave/libstave-runtime.so"]

    def cmake_args(self) -> list:
        arguments = [self.define_from_variant(f"STAVE_WITH_{option.upper()}", option)
                     for option in OPTIONAL]
        if self.spec.satisfies("+cuda"):
            arguments.append(self.define("CUDAToolkit_ROOT", self.spec["cuda"].prefix))
        if self.spec.satisfies("+fortran"):
            arguments.append(self.define("GFORTRAN", self["fortran"].fortran))
        return arguments
