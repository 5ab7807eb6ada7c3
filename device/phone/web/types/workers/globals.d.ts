/** The Go runtime, from wasm_exec.js. */
declare class Go {
  importObject: WebAssembly.Imports;
  run(instance: WebAssembly.Instance): Promise<void>;
}

/** What site.go puts at the top of sw.js. Each file has its hash. */
declare const RELEASE: { id: string; files: Record<string, string> };
