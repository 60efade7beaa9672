// Deleting a file that a command names explicitly may be allowed where deleting a glob match is not. After expansion
// the arguments look identical, so the matches are tracked in the invocation context.

interface DataFlow {
  /** False for a command that reads neither variables nor stdin, and so cannot receive another statement's matches. */
  hasInput?: boolean;
  /** True if a pipe or a substitution passes the statement's output to the enclosing statement. */
  isOutputCaptured?: boolean;
}

/**
 * The paths that globs and searches produced for one statement and its nested statements. They go out of scope with the
 * statement, unless its output is captured or stored in a variable or a file.
 */
export class GlobMatches {
  private readonly paths = new Set<string>();
  private readonly parent: GlobMatches | undefined;
  private readonly hasInput: boolean;
  /** The statement that receives this statement's output. */
  private readonly consumer: GlobMatches | undefined;
  /** Undefined until a command in this statement sets `isOrdered`. */
  private isOrderKnown: boolean | undefined;

  constructor(parent?: GlobMatches, { hasInput = true, isOutputCaptured = false }: DataFlow = {}) {
    this.parent = parent;
    this.hasInput = hasInput;
    this.consumer = isOutputCaptured ? parent : undefined;
  }

  /** This scope, followed by those of the enclosing statements. */
  private get scopeChain(): GlobMatches[] {
    return [this, ...(this.parent?.scopeChain ?? [])];
  }

  addPaths(paths: readonly string[]): void {
    for (const path of paths) this.paths.add(path);
    this.consumer?.addPaths(paths);
  }

  /** Returns the `paths` that no glob or search produced. */
  filterExplicitPaths(paths: readonly string[]): string[] {
    const visibleScopes = this.hasInput ? this.scopeChain : [this];
    return paths.filter((path) => !visibleScopes.some((scope) => scope.paths.has(path)));
  }

  /** False after a listing with known entries in an unknown order, such as the output of `find`. */
  get isOrdered(): boolean {
    return this.scopeChain.find(({ isOrderKnown }) => isOrderKnown !== undefined)?.isOrderKnown ?? true;
  }

  set isOrdered(isOrderKnown: boolean) {
    this.isOrderKnown = isOrderKnown;
    if (this.consumer) this.consumer.isOrdered = isOrderKnown;
  }

  /** Moves the matches to the outermost scope, because a variable or a file may now pass them to any later command. */
  hoistToRoot(): void {
    const innerScopes = this.scopeChain;
    const rootScope = innerScopes.pop() ?? this;
    if (!this.isOrdered) rootScope.isOrderKnown = false;
    for (const { paths } of innerScopes) {
      rootScope.addPaths([...paths]);
      paths.clear();
    }
  }
}
