/* Lets one compiled verifier run every scenario and variant of its model, since compiling takes longer than most runs.
 *
 * A model first declares `mtype:scenarios` and `mtype:variants`. A variant takes one safeguard away, and `nothing`
 * takes none. check.py passes their numbers in the environment. */
mtype:scenarios scenario;
mtype:variants without;

inline read_options() {
    c_code {
        now.scenario = atoi(getenv("SCENARIO"));
        now.without = atoi(getenv("WITHOUT"));
    }
}
