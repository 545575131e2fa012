/* A C target needs a source file. The code behind these headers is the Rust library's. */
