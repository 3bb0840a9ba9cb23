// Views describe elements with h, and render makes the page match. Text only ever becomes a text node, so nothing that
// a user wrote is read as markup.

// h describes an element. A prop is an attribute, a handler such as onclick, a custom CSS property, or the key by which
// the element is known among its siblings. A child is a description, text or a list, and is left out if it is false or null.
export function h(tag, props, ...children) {
  return {tag, props: props ?? {}, children: normalize(children)};
}

function normalize(children) {
  // A child that is left out becomes empty text, so that its siblings keep their positions.
  const asText = child => ({tag: '', text: child || child === 0 ? String(child) : ''});
  return children.flat(Infinity).map(child => child?.tag ? child : asText(child));
}

// render changes only what differs, so scrolling and half-typed input survive. So does the focus. If its element goes,
// it moves to the section around that, and never to a neighbouring button that the next key would press.
export function render(root, ...children) {
  const focused = document.activeElement;
  const section = focused.closest('section');
  reconcile(root, normalize(children));

  if (focused === document.activeElement) return;
  const target = [focused, section, root.querySelector('main')].find(element => element?.isConnected);
  target?.focus({preventScroll: true});
}

function reconcile(parent, children) {
  const keys = children.map((child, position) => `${child.tag} ${child.props?.key ?? '#' + position}`);
  const reusable = removeUnwanted(parent, new Set(keys));

  let cursor = parent.firstChild;
  for (const [position, child] of children.entries()) {
    const node = reusable.get(keys[position]) ?? createNode(child.tag);
    node.key = keys[position];
    update(node, child);
    if (node === cursor) {
      cursor = cursor.nextSibling;
    } else {
      parent.insertBefore(node, cursor);
    }
  }
}

// removeUnwanted removes the children whose keys are not wanted, and returns the others by their keys.
function removeUnwanted(parent, wantedKeys) {
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    if (wantedKeys.has(node.key) && !kept.has(node.key)) {
      kept.set(node.key, node);
    } else {
      node.remove();
    }
  }
  return kept;
}

const svgTags = ['svg', 'path'];

function createNode(tag) {
  if (!tag) return document.createTextNode('');
  if (svgTags.includes(tag)) return document.createElementNS('http://www.w3.org/2000/svg', tag);
  return document.createElement(tag);
}

function update(node, {tag, text, props, children}) {
  if (!tag) {
    if (node.data !== text) node.data = text;
    return;
  }

  const oldProps = node.props ?? {};
  for (const name in {...oldProps, ...props}) {
    if (name !== 'key' && props[name] !== oldProps[name]) setProp(node, name, props[name]);
  }
  node.props = props;
  reconcile(node, children);
}

// Once a user has touched a field, the browser no longer shows a change of these attributes. It needs the property too.
const fieldStates = ['value', 'checked', 'selected'];

function setProp(element, name, value) {
  if (name.startsWith('on')) {
    element[name] = value ?? null;
  } else if (name.startsWith('--')) {
    element.style.setProperty(name, value);
  } else if (value === undefined || value === false) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, value === true ? '' : value);
  }
  if (fieldStates.includes(name)) element[name] = value ?? '';
}
