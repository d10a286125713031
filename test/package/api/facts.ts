/**
 * Spells a type out as facts, such as `check(1).runs? is number`. A private name never shows: what
 * it stands for is spelled out in its place. So an addition only adds facts, a private rename changes
 * none, and a removal or a narrowing takes one away.
 */
import { createHash } from 'node:crypto';
import type { Declaration, Module } from './declarations.ts';

/** A piece of a type, and what the names in it mean. */
interface Type {
  readonly module: Module;
  readonly node: any;
  /** A type parameter's argument, or its place if it has none. */
  readonly bound?: ReadonlyMap<string, Type | string>;
  /** The private declarations that are being spelled out around it. */
  readonly within?: readonly Declaration[];
}

const isHidden = (member) =>
  member.key?.type === 'PrivateIdentifier' ||
  ['private', 'protected'].includes(member.accessibility);
/** A generic alias that computes a type from its arguments. */
const isFormula = (node) =>
  node.typeParameters && /Conditional|Mapped|IndexedAccess/.test(node.typeAnnotation?.type ?? '');
const membersOf = (node): any[] | undefined => node.members ?? node.body?.body;
const keyOf = ({ key, computed, kind, type }) =>
  computed && key.type === 'Identifier'
    ? '[symbol]'
    : String(key?.name ?? key?.value ?? key?.property.name ?? kind ?? type);

export class Speller {
  readonly facts = new Set<string>();
  readonly #publicNames: ReadonlyMap<Declaration, string>;
  readonly #digests: Map<Declaration, string>;

  constructor(
    publicNames: ReadonlyMap<Declaration, string>,
    digests = new Map<Declaration, string>(),
  ) {
    this.#digests = digests;
    this.#publicNames = publicNames;
  }

  spell(path: string, given: Type): void {
    if (!given.node) return;
    for (const type of this.#resolve(given)) {
      if (typeof type === 'string') this.facts.add(`${path} is ${type}`);
      else this.#spellResolved(path, type);
    }
  }

  #spellResolved(path: string, type: Type): void {
    const { node } = type;
    const bound = new Map(type.bound);
    const part = (suffix: string, inner) =>
      this.spell(path + suffix, { ...type, bound, node: inner });
    const note = (fact: string) => void this.facts.add(`${path} ${fact}`);
    for (const [index, parameter] of (node.typeParameters?.params ?? []).entries()) {
      if (bound.has(parameter.name.name)) continue;
      bound.set(parameter.name.name, `T${bound.size}`);
      part(`<${index} extends>`, parameter.constraint);
      part(`<${index} default>`, parameter.default);
    }
    const name = nameIn(node);
    const members = membersOf(node);
    if (name) {
      const [declaration] = declarationsOf(type);
      const shown = declaration
        ? (this.#publicNames.get(declaration) ?? this.#digestOf(declaration))
        : name;
      note(`is ${node.type === 'TSTypeQuery' ? 'typeof ' : ''}${shown}`);
      node.typeArguments?.params.forEach((it, index) => part(`<${shown} ${index}>`, it));
    } else if (members) {
      for (const base of node.extends ?? []) part('', base);
      if (node.superClass)
        part('', { typeName: node.superClass, typeArguments: node.superTypeArguments });
      if (node.type === 'ClassDeclaration')
        note(node.abstract ? 'is an abstract class' : 'is a class');
      for (const member of members.filter((it) => !isHidden(it))) {
        const key = `${member.static ? '::' : '.'}${keyOf(member)}${member.optional ? '?' : ''}`;
        const isProperty = member.type.includes('Property');
        if (isProperty && !member.readonly) this.facts.add(`${path}${key} is writable`);
        part(key, member.typeAnnotation ?? member.value ?? member);
      }
    } else if (node.params) {
      const required = node.params.filter((it) => !it.optional && it.type !== 'RestElement');
      note(`needs ${required.length} arguments`);
      for (const [index, { type: form, typeAnnotation }] of node.params.entries()) {
        const place = `(${form === 'RestElement' ? '...' : ''}${index})`;
        part(place, typeAnnotation);
        if (typeAnnotation)
          this.#noteRequired(path + place, { ...type, bound, node: typeAnnotation });
      }
      part('()', node.returnType);
    } else if (node.type === 'TSTypeAliasDeclaration') part('', node.typeAnnotation);
    else if (node.type === 'TSIntersectionType') for (const it of node.types) part('&', it);
    else if (node.type === 'TSArrayType') part('[]', node.elementType);
    else if (node.type === 'TSTypeOperator') part(` ${node.operator}`, node.typeAnnotation);
    else if (node.type.endsWith('Keyword')) note(`is ${node.type.slice(2, -7).toLowerCase()}`);
    else if (node.type === 'Literal') note(`is ${JSON.stringify(node.value)}`);
    else if (node.type === 'TemplateElement') note(`is ${JSON.stringify(node.value.raw)}`);
    else {
      // Tuples, templates, and mapped and conditional types are spelled as they are written.
      if (node.type === 'TSMappedType') bound.set(node.key.name, `T${bound.size}`);
      for (const [field, value] of Object.entries<any>(node)) {
        if (['type', 'start', 'end', 'key', 'label', 'name'].includes(field) || !value) continue;
        const step = `/${field.replace(/Types?$|Annotation$/, '')}`;
        if (Array.isArray(value)) value.forEach((it, index) => part(`${step}${index}`, it));
        else if (value.type) part(step, value);
        else note(`has ${field} ${value}`);
      }
    }
  }

  /** Spelled out at every use, formulas that are made of others would take millions of lines. */
  #digestOf(formula: Declaration): string {
    if (!this.#digests.has(formula)) {
      this.#digests.set(formula, 'recursive');
      const inner = new Speller(this.#publicNames, this.#digests);
      inner.spell('', formula);
      const digest = createHash('sha256')
        .update([...inner.facts].toSorted().join())
        .digest('hex');
      this.#digests.set(formula, `formula-${digest.slice(0, 6)}`);
    }
    return this.#digests.get(formula)!;
  }

  /** Options may gain a field, but not one that every caller would have to add. */
  #noteRequired(path: string, parameter: Type): void {
    for (const type of this.#resolve(parameter, true)) {
      const members = typeof type === 'string' ? [] : (membersOf(type.node) ?? []);
      if (!members.some((it) => it.optional && !it.computed)) continue;
      const required = members.filter((it) => !it.optional).map(keyOf);
      this.facts.add(`${path} needs {${required.toSorted().join(', ')}}`);
    }
  }

  /** The alternatives that a type stands for, with private names and look-ups in tables replaced. */
  #resolve(type: Type, entersPublic = false): (Type | string)[] {
    const { node, within = [] } = type;
    const at = (inner, from = type) => this.#resolve({ ...from, node: inner }, entersPublic);
    const tables = (inner) => at(inner).filter((it) => typeof it !== 'string');
    switch (node.type) {
      case 'TSUnionType':
        return node.types.flatMap((it) => at(it));
      case 'TSTypeAnnotation':
      case 'TSParenthesizedType':
        return at(node.typeAnnotation);
      case 'TSLiteralType':
        return at(node.literal);
      case 'VariableDeclaration':
        return at(node.declarations[0].id.typeAnnotation ?? node.declarations[0].init);
      case 'TSTypeOperator': {
        const [table, ...others] = node.operator === 'keyof' ? tables(node.typeAnnotation) : [];
        const members =
          table && others.length === 0 && !table.node.extends?.length && membersOf(table.node);
        return members ? members.map((it) => JSON.stringify(keyOf(it))) : [type];
      }
      case 'TSIndexedAccessType': {
        const index = node.indexType.literal?.value;
        const found = tables(node.objectType).flatMap((table) => {
          const items = (table.node.typeAnnotation ?? table.node).elementTypes;
          const member = membersOf(table.node)?.find((it) => keyOf(it) === index);
          const picked = items
            ? index === undefined
              ? items
              : [items[index]]
            : [member?.typeAnnotation];
          return picked.flatMap((it) => (it ? at(it, table) : []));
        });
        return found.length > 0 ? found : [type];
      }
    }
    const argument = type.bound?.get(nameIn(node) ?? '');
    if (argument)
      return typeof argument === 'string' ? [argument] : this.#resolve(argument, entersPublic);
    const declarations = declarationsOf(type);
    const [first] = declarations;
    if (!first || isFormula(first.node) || (this.#publicNames.has(first) && !entersPublic))
      return [type];
    if (within.includes(first)) return ['recursive'];
    return declarations.flatMap((declaration) => {
      const bound = new Map<string, Type>();
      const inner = { ...declaration, bound, within: [...within, first] };
      for (const [index, parameter] of (declaration.node.typeParameters?.params ?? []).entries()) {
        const given = node.typeArguments?.params[index];
        if (given) bound.set(parameter.name.name, { ...type, node: given });
        else if (parameter.default)
          bound.set(parameter.name.name, { ...inner, node: parameter.default });
      }
      const isAlias = declaration.node.type === 'TSTypeAliasDeclaration';
      return at(isAlias ? declaration.node.typeAnnotation : declaration.node, inner);
    });
  }
}

function nameIn(node): string | undefined {
  const name = node.typeName ?? node.exprName ?? node.qualifier ?? node.expression;
  return name?.name ?? (name?.right && `${name.left.name}.${name.right.name}`);
}

function declarationsOf({ module, node }: Type): Declaration[] {
  const name = nameIn(node);
  if (name === undefined) return [];
  return node.type === 'TSImportType'
    ? module.follow([node.source.value, name])
    : module.inScope(name);
}
