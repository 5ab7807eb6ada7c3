// The vault's rows in IndexedDB. They come sealed, under a secret that is itself
// stored sealed by a WebCrypto key which no script can export.

/** @typedef {{key: string, value: Uint8Array | null}} Row */
/** @typedef {{key: CryptoKey, iv: Uint8Array<ArrayBuffer>, sealed: ArrayBuffer}} Wrapped */

/**
 * @template T
 * @param {IDBRequest<T>} request
 * @returns {Promise<T>}
 */
function resultOf(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/**
 * Opens the storage and becomes its only writer: whoever had it before can commit no more.
 * @param {string} name
 */
export async function openStorage(name) {
  const opening = indexedDB.open(name, 1);
  opening.onupgradeneeded = () => {
    opening.result.createObjectStore("rows", { keyPath: "key" });
    opening.result.createObjectStore("own");
  };
  const db = await resultOf(opening);
  const writer = crypto.randomUUID();
  await resultOf(db.transaction("own", "readwrite").objectStore("own").put(writer, "writer"));

  /**
   * @param {boolean} durable
   * @param {(rows: IDBObjectStore, own: IDBObjectStore) => void} change
   * @returns {Promise<void>}
   */
  function write(durable, change) {
    return new Promise((resolve, reject) => {
      const transaction = db.transaction(["rows", "own"], "readwrite", { durability: durable ? "strict" : "relaxed" });
      transaction.oncomplete = () => resolve();
      transaction.onabort = () => reject(transaction.error ?? new Error("another tab has taken the phone over"));
      const own = transaction.objectStore("own");
      const current = own.get("writer");
      current.onsuccess = () => (current.result === writer ? change(transaction.objectStore("rows"), own) : transaction.abort());
    });
  }

  /** @returns {Promise<Wrapped | undefined>} */
  const wrapped = () => resultOf(db.transaction("own").objectStore("own").get("secret"));

  return {
    /** @type {(from: string, until: string, limit: number) => Promise<Row[]>} */
    async scan(from, until, limit) {
      if (from >= until) return [];
      return resultOf(db.transaction("rows").objectStore("rows").getAll(IDBKeyRange.bound(from, until, false, true), limit));
    },

    /** @type {(changes: Row[], durable: boolean) => Promise<void>} */
    commit: (changes, durable) => write(durable, (rows) => {
      for (const row of changes) row.value ? rows.put(row) : rows.delete(row.key);
    }),

    /** A new secret too is read back, because some private modes store keys that they cannot return. */
    async secret() {
      if (!(await wrapped())) {
        const key = await crypto.subtle.generateKey({ name: "AES-GCM", length: 256 }, false, ["encrypt", "decrypt"]);
        const iv = crypto.getRandomValues(new Uint8Array(12));
        const sealed = await crypto.subtle.encrypt({ name: "AES-GCM", iv }, key, crypto.getRandomValues(new Uint8Array(32)));
        await write(true, (_, own) => own.add({ key, iv, sealed }, "secret"));
      }
      const stored = await wrapped();
      if (!stored) throw new Error("this browser does not keep keys; leave private mode");
      return new Uint8Array(await crypto.subtle.decrypt({ name: "AES-GCM", iv: stored.iv }, stored.key, stored.sealed));
    },

    erase: () => write(true, (rows, own) => {
      rows.clear();
      own.delete("secret");
    }),
  };
}
